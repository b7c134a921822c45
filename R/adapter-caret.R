#' A ridge model for caret
#'
#' Pass the result as the `method` of `caret::train()`. It fits once for each resample, and takes its
#' default grid from the data's own path. Further arguments of `train()` go to [ridge_fit()]. Without
#' a `family`, a factor response is fitted as binomial or multinomial. `caret::varImp()` gives the sizes of the
#' standardised slopes.
#'
#' @param alpha `NULL` for ridge, or a numeric vector: the values of `alpha` in the default grid.
#' @return A list in caret's format for custom models. Its parameter `lambda` is on the textbook scale unless
#'   `train()` is given another `lambda.scale` together with its own `tuneGrid`. With `alpha`, the parameters are
#'   `alpha` and `lambda`, on glmnet's scale, as for caret's `"glmnet"` method.
#' @examplesIf rlang::is_installed("caret")
#' control <- caret::trainControl("cv", number = 4)
#' caret::train(mpg ~ ., mtcars, method = ridge_caret(), trControl = control, tuneLength = 10)
#' @export
ridge_caret <- function(alpha = NULL) {
  if (!is.null(alpha)) alpha <- check_alpha(alpha)
  parameters <- data.frame(parameter = c("alpha", "lambda"), class = "numeric", label = c("Mixture", "Penalty"))
  list(
    label = if (is.null(alpha)) "Exact Ridge Regression" else "Exact Elastic Net",
    library = "exactridge",
    type = c("Regression", "Classification"),
    parameters = parameters[c(!is.null(alpha), TRUE), ],
    grid = function(x, y, len = NULL, search = "grid") {
      do.call(rbind, lapply(alpha %||% list(NULL), function(alpha) caret_grid(x, y, len, search, alpha)))
    },
    loop = caret_loop,
    fit = function(x, y, wts, param, lev, last, classProbs, ..., # nolint: object_name_linter.
                   family = caret_family(y)) {
      if (is.null(param$alpha)) {
        return(ridge_fit(x, y, family, param$lambda, weights = wts, ...))
      }
      ridge_fit(x, y, family, param$lambda, weights = wts, alpha = param$alpha, ...)
    },
    predict = function(modelFit, newdata, submodels = NULL) { # nolint: object_name_linter.
      type <- if (identical(modelFit$problemType, "Regression")) "response" else "class"
      values <- predict.ridge_path(modelFit, newdata, c(modelFit$lambda, submodels$lambda), type, drop = FALSE)
      for_submodels(lapply(seq_len(ncol(values)), function(k) unname(values[, k])), submodels)
    },
    prob = function(modelFit, newdata, submodels = NULL) { # nolint: object_name_linter.
      lambda <- c(modelFit$lambda, submodels$lambda)
      values <- predict.ridge_path(modelFit, newdata, lambda, "response", drop = FALSE)
      table <- list2DF(class_probabilities(values, modelFit$levels, modelFit$obsLevels))
      for_submodels(unname(split(table, rep(seq_along(lambda), each = nrow(values)))), submodels)
    },
    predictors = function(x, ...) names(nonzero_slopes(x, x$lambda)[[1L]]),
    varImp = function(object, ...) {
      sizes <- abs(standardised_slopes(object, solve_at(object, object$lambda)$beta))
      as.data.frame(`dimnames<-`(sizes, list(object$predictors, object$outputs %||% "Overall")))
    },
    levels = function(x) x$obsLevels,
    sort = function(x) x[order(-x$lambda), , drop = FALSE],
    tags = c("Linear Regression", "Linear Classifier", "L2 Regularization", "Accepts Case Weights")
  )
}

# One fit for each `alpha`, at its largest penalty.
caret_loop <- function(grid) {
  rows <- unname(split(seq_len(nrow(grid)), grid$alpha %||% 0))
  largest <- vapply(rows, function(rows) rows[which.max(grid$lambda[rows])], 0L)
  list(
    loop = grid[largest, , drop = FALSE],
    submodels = Map(function(rows, first) grid[setdiff(rows, first), "lambda", drop = FALSE], rows, largest)
  )
}

for_submodels <- function(results, submodels) if (is.null(submodels)) results[[1L]] else results

caret_family <- function(y) {
  if (!is.factor(y)) "gaussian" else if (nlevels(droplevels(y)) > 2L) "multinomial" else "binomial"
}

# caret's grids are short, so they leave out the flat ends of the default path. A random one covers this part of it.
caret_range <- c(0.15, 0.9)

caret_grid <- function(x, y, len, search, alpha) {
  # A lasso path can be cut short, so its end is found by following it.
  count <- if (isTRUE(alpha > 0)) default_nlambda else 2L
  ends <- log(rev(range(ridge_fit(fill_missing(x), y, caret_family(y), nlambda = count, alpha = alpha)$lambda)))
  shares <- if (search == "grid") {
    (seq_len(len) + 0.5) / (len + 2)
  } else {
    stats::runif(len, caret_range[1L], caret_range[2L])
  }
  data.frame(c(alpha = alpha, list(lambda = exp(ends[1L] + shares * diff(ends)))))
}

# caret asks for the grid before it imputes. Each column's middle value serves for that purpose.
fill_missing <- function(x) {
  if (!anyNA(x)) {
    return(x)
  }
  fill <- function(values) {
    present <- sort(values)
    if (length(present) == 0L) {
      return(numeric(length(values)))
    }
    replace(values, is.na(values), present[ceiling(length(present) / 2)])
  }
  list2DF(lapply(as_table(x), fill))
}
