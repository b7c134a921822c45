#' Blocks, penalty matrices, targets and kernels
#'
#' Four arguments of [cv_ridge()] and [ridge_fit()] replace ridge's one penalty for all columns with one that uses what
#' you know. They work in every family, and together. They are for ridge without bounds. `vignette("structure")` has
#' three analyses.
#'
#' @section Blocks:
#' `cv_ridge()` tunes a penalty for each block, by any of its methods. The result is an ordinary `cv_ridge`, whose
#' penalty factors are the tuned ratios. It has each block's penalty at `lambda.min` in `$block.lambda`, and its degrees
#' of freedom in `$block.df`. A block that does not help is switched off: its penalty is `Inf`.
#'
#' The error is never worse than with one shared penalty, but it is optimistic, since it was made small by tuning.
#' Report that of [ridge_assess()]. The search finds a local minimum. It tunes the ratios on the squared error or the
#' deviance, and then the overall penalty on `type.measure`. The data may have at most 6,000 rows or else at most 6,000
#' columns; for a multinomial model, that many divided by one less than the number of classes. Blocks take no `lambda`
#' or `df`.
#'
#' To fit given ratios, name the blocks in `penalty.factor`, as in
#' `ridge_fit(..., blocks = , lambda = 1, penalty.factor = cv$block.lambda)`.
#'
#' @section Penalty matrices and targets:
#' The penalty is `lambda * t(beta - target) %*% P %*% (beta - target)`, on the scale of `x`: the columns that `P`
#' covers are not standardised. Any others keep the usual penalty. What `P` does not penalise, such as a straight line
#' under second differences, is fitted freely, and counts in the degrees of freedom. If an unpenalised combination of
#' slopes cannot be estimated, as the sum over all of a factor's levels cannot, it is set to zero.
#'
#' A `penalty.factor` `f` multiplies row and column `j` of `P` by `sqrt(f[j])`. An excluded slope is held at its target.
#'
#' @section Kernels:
#' A kernel `K` adds `K %*% a` to the linear predictor, and `lambda * t(a) %*% K %*% a` to the penalty. It may be
#' singular. The predictors are then unpenalised, unless `penalty.factor`, `blocks`, `penalty.matrix` or `target` names
#' them. There need not be any: write `y ~ 1`, or give only `y`.
#'
#' If `K` has names, the data's rows are found by their row names, by the response's names, or by a column of text that
#' holds those names. `K` may then have further rows, and the data several rows for one name. R's default row names,
#' 1, 2 and so on, do not count. If either `K` or the data lack names, `K` must have a row for each row of the data, in
#' order, before any is dropped; a message says so if only `K` has them.
#'
#' `coef()` gives the predictors' coefficients, and `predict(type = "kernel")` gives `K %*% a`. New rows need
#' `newkernel`, unless `K` names them. Their standard errors are those of `newkernel %*% a`, and leave out any variance
#' of a new row that it shares with no training row.
#'
#' A matrix counts as symmetric and positive semi-definite if it is so to six digits.
#'
#' @section Variance components:
#' `method = "reml"` treats the penalised coefficients as random effects, and gives their variances in `$variance`.
#'
#' * For a block, `variance` is what it adds to the variance of the linear predictor.
#' * For a kernel, it is the multiplier of `K`, as in `rrBLUP::mixed.solve()`.
#' * For the residual, it is on the scale of the link: `pi^2 / 3` for the logit, 1 for the probit, `pi^2 / 6` for the
#'   complementary log-log and Cox, and otherwise the delta method's value at the mean response.
#'
#' `share` is each one's part of the total, in which a kernel counts by its variance times the mean of its diagonal. So
#' it does not depend on how `K` is scaled. For a relationship matrix it is the heritability.
#'
#' For families other than gaussian, REML is Laplace's approximation, as in `mgcv::gam()`. The quasi and Tweedie
#' families use the extended quasi-likelihood. The multinomial family has no REML.
#'
#' @section Data in chunks:
#' Gaussian fits take `blocks`, `penalty.matrix` and `target`, with no further pass over the data.
#'
#' @name ridge_structure
#' @examples
#' set.seed(1)
#' cv_ridge(mpg ~ ., mtcars, blocks = list(size = c("wt", "disp", "cyl", "hp")), method = "reml")
#'
#' bends <- diff(diag(100), differences = 2)
#' smooth <- cv_ridge(fat ~ ., tecator, penalty.matrix = crossprod(bends), method = "reml")
#' plot(smooth, type = "coef")
#'
#' distances <- as.matrix(dist(scale(mtcars[c("hp", "disp")])))
#' curved <- cv_ridge(mpg ~ wt, mtcars, kernel = exp(-distances^2), method = "reml")
#' curved$variance
NULL

# In a specification the matrices are lists of square matrices of doubles. A single `penalty.matrix` has no name.
with_structure <- function(spec, blocks, matrix, target, kernel) {
  given <- list(blocks = blocks, penalty.matrix = matrix, target = target, kernel = kernel)
  given <- given[!vapply(given, is.null, NA)]
  if (length(given) == 0L) {
    return(spec)
  }
  if (!is_ridge(spec$penalty)) {
    abort(
      "argument", "`%s` is for ridge without bounds, so `alpha` must be 0 and the limits infinite.", names(given)[1L]
    )
  }
  if (!is.null(spec$input$source)) {
    refuse_in_chunks(if (!is.null(kernel)) "kernel")
    refuse_in_chunks(if (!spec$family$is_least_squares) names(given), "There, only gaussian fits have it.")
  }
  spec$penalty$structure <- list(
    blocks = if (!is.null(blocks)) check_blocks(blocks),
    matrices = if (!is.null(matrix)) check_matrices(matrix, "penalty.matrix"),
    target = if (!is.null(target)) check_target(target),
    kernels = if (!is.null(kernel)) check_matrices(kernel, "kernel", "kernel")
  )
  spec
}

check_element_names <- function(values, argument) {
  if (length(values) == 0L || any(is_blank(names(values) %||% NA)) || anyDuplicated(names(values))) {
    abort("argument", "A list in `%s` must give each of its elements a different name.", argument)
  }
}

check_blocks <- function(blocks) {
  if (is.list(blocks)) {
    check_element_names(blocks, "blocks")
  } else if (!is.atomic(blocks) || NCOL(blocks) > 1L || length(blocks) == 0L || any(is_blank(blocks))) {
    refuse("blocks", "a label for each column, none missing, or a named list of columns or terms", blocks)
  }
  blocks
}

check_target <- function(target) {
  values <- check_numbers(target, "target")
  matrix(values, NROW(target), dimnames = if (is.matrix(target)) dimnames(target) else list(names(target), NULL))
}

is_matrix_list <- function(value) is.list(value) && !is.data.frame(value)

# How messages refer to each of a list of matrices.
matrix_labels <- function(matrices, argument) {
  if (identical(names(matrices) %||% "kernel", "kernel")) argument else paste0(argument, "$", names(matrices))
}

check_matrices <- function(value, argument, name = NULL) {
  if (is_matrix_list(value)) check_element_names(value, argument) else value <- stats::setNames(list(value), name)
  value[] <- Map(check_square, value, matrix_labels(value, argument))
  value
}

check_number_matrix <- function(value, label) {
  if (is.data.frame(value) || (isS4(value) && methods::is(value, "Matrix"))) value <- as.matrix(value)
  if (!is.matrix(value) || !is_number_storage(value)) refuse(label, "a numeric matrix", value)
  if (!is.double(value)) storage.mode(value) <- "double"
  value
}

# The rows' names serve for the columns too: read.csv() alters those.
check_square <- function(value, label) {
  value <- check_number_matrix(value, label)
  if (nrow(value) != ncol(value) || nrow(value) == 0L) refuse(label, "a square matrix", value)
  if (!is.finite(sum(value))) check_numbers(value, label)
  names <- rownames(value) %||% colnames(value)
  if (!identical(colnames(value), names) && setequal(colnames(value), names) && !anyDuplicated(names)) {
    value <- value[, names, drop = FALSE]
  }
  value
}

matrix_names <- function(value) rownames(value) %||% colnames(value)

check_tunable_blocks <- function(spec, count) {
  path <- spec$penalty$path
  fixed <- c(
    if (!is.null(path$lambda)) "lambda", if (!is.null(path$df)) "df", if (spec$validation$per_response) "per.response"
  )
  if (count > 1L && length(fixed) > 0L) {
    abort(
      "argument", "Each of the %d blocks gets a penalty of its own, so `%s` cannot be used. %s", count, fixed[1L],
      "To fix their ratios, give `ridge_fit()` a `penalty.factor` that is named by the blocks."
    )
  }
}
