# The layout of a saved fit; docs/saved-format.md describes it. A change needs a new version, and a
# migration in fit_of().
format_version <- 1L

new_ridge_path <- function(result, job, call) {
  design <- job$design
  settings <- job$problem$settings
  note_non_unique(result, job$problem)
  labels <- penalty_labels(result$lambda)
  outputs <- design$data$outputs
  fit <- list(
    lambda = result$lambda,
    a0 = shape_intercepts(result$intercepts, outputs, labels),
    beta = shape_slopes(result$slopes, design$data$names, outputs, labels),
    df = replace(result$df, is.nan(result$df), NA),
    dev.ratio = result$explained,
    null.deviance = result$null_deviance,
    predictors = design$data$names,
    outputs = outputs,
    levels = design$data$levels,
    nobs = if (result$summary$count > .Machine$integer.max) result$summary$count else as.integer(result$summary$count),
    lambda.scale = settings$lambda.scale,
    log_weights = design$log_weights,
    call = call,
    na.action = design$na.action,
    response = design$response,
    settings = settings,
    blueprint = c(design$blueprint, list(needs_newoffset = !is.null(design$extras$offset))),
    data = if (!job$problem$stands_alone) design$data,
    summary = result$summary,
    format = format_version
  )
  if (length(labels) == 1L) fit$coefficients <- drop_penalty(coefficient_array(fit, solve_at(fit, fit$lambda)), TRUE)
  class(fit) <- "ridge_path"
  fit
}

# With several outputs, as in glmnet: a matrix of intercepts, and a list of matrices of slopes.
shape_intercepts <- function(values, outputs, labels) {
  if (is.null(values) || is.null(outputs)) {
    return(if (!is.null(values)) stats::setNames(values, labels))
  }
  matrix(values, length(outputs), dimnames = list(outputs, labels))
}

shape_slopes <- function(values, predictors, outputs, labels) {
  named <- function(values) `dimnames<-`(values, list(predictors, labels))
  if (is.null(values) || is.null(outputs)) {
    return(if (!is.null(values)) named(values))
  }
  of_output <- function(k) named(values[, seq(k, ncol(values), by = length(outputs)), drop = FALSE])
  stats::setNames(lapply(seq_along(outputs), of_output), outputs)
}

common_labels <- paste0("s", 0:127)

penalty_labels <- function(lambda) {
  if (length(lambda) <= 128L) common_labels[seq_along(lambda)] else paste0("s", seq_along(lambda) - 1L)
}

note_non_unique <- function(result, problem) {
  if (!any(result$lambda == 0)) {
    return(invisible())
  }
  rank <- round(result$df[result$lambda == 0][1L])
  if (is.na(rank) && !is.null(problem$data)) rank <- design_rank(problem, result$full_rank)
  if (!is.na(rank) && rank < result$full_rank) {
    inform(
      "The unpenalised fit is not unique: %d coefficients have rank %s. `lambda = 0` gives that of least norm.",
      result$full_rank, paste0(attr(rank, "bound"), sprintf("%d", rank))
    )
  }
}

# The rank of so many coefficients, for a fit that has no degrees of freedom to tell it: that of least
# squares on the same columns, for each output. Columns too many to decompose are bounded by the rows.
design_rank <- function(problem, coefficients) {
  data <- problem$data
  settings <- problem$settings
  settings$intercept <- settings$intercept || settings$family == "cox"
  settings[c("family", "scale")] <- list("gaussian", "textbook")
  zeros <- list(x = data$x, y = numeric(data$x$nrow), weights = data$weights)
  result <- engine_fit(list(data = zeros, settings = settings), list(lambda = 0))
  outputs <- coefficients / max(result$full_rank, 1)
  if (is.na(result$df)) {
    return(structure(outputs * (result$summary$count - settings$intercept), bound = "at most "))
  }
  round(outputs * result$df)
}

# The ridge_path of either class of object.
fit_of <- function(object) {
  if (!inherits(object, c("ridge_path", "cv_ridge"))) {
    refuse("fit", "a result of `ridge_fit()` or `cv_ridge()`", object)
  }
  fit <- if (inherits(object, "cv_ridge")) object$fit else object
  if (!identical(fit$format, format_version)) {
    abort(
      "unavailable", "This fit has format %s, and this exactridge reads format %d. Update exactridge.",
      describe(fit$format), format_version
    )
  }
  fit
}

problem_of <- function(fit) fit[c("data", "settings", "summary")]

rows_of <- function(fit, purpose) {
  fit[["data"]] %||% refuse_without_rows(purpose)
}

refuse_without_rows <- function(purpose) {
  abort(
    "needs_rows", "%s needs the rows of the data, which a fit with `model = FALSE`, or from chunks, does not keep.",
    purpose
  )
}

# Each column's weighted mean and centred sum of squares (predictors, then responses), and the
# total weight.
moments_of <- function(fit) {
  summary <- fit$summary
  list(
    weight = summary$weight / summary$weight_unit,
    mean = (summary$moments[, 1L] + summary$moments[, 2L]) / summary$units,
    sd = sqrt(summary$moments[, 3L] / summary$weight) / summary$units
  )
}

#' @export
nobs.ridge_path <- function(object, ...) {
  # step() and its kin pass this argument of the default method.
  if (!identical(...names(), "use.fallback")) check_no_dots(...)
  fit_of(object)$nobs
}

#' @export
weights.ridge_path <- function(object, ...) {
  check_no_dots(...)
  fit <- fit_of(object)
  weights <- rows_of(fit, "`weights()`")$weights
  if (!is.null(weights)) stats::napredict(fit$na.action, weights)
}

#' @export
formula.ridge_path <- function(x, ...) {
  # as.formula() passes an environment, for objects that lack one.
  if (!identical(...names(), "env")) check_no_dots(...)
  fit_of(x)$blueprint$formula %||%
    abort("unavailable", "This model was fitted from `x` and `y`, and has no formula.")
}

#' @export
model.matrix.ridge_path <- function(object, ...) {
  check_no_dots(...)
  fit <- fit_of(object)
  data <- rows_of(fit, "`model.matrix()`")
  intercept <- fit$settings$intercept
  x <- if (is.null(data$x$sparse)) columns_as_matrix(data$x) else columns_as_sparse(data$x)
  if (intercept) x <- cbind(1, x)
  dimnames(x) <- list(data$row_names, c(if (intercept) "(Intercept)", data$names))
  attr(x, "assign") <- if (!is.null(fit$blueprint$term_of)) c(if (intercept) 0L, fit$blueprint$term_of)
  contrasts <- lapply(fit$blueprint$factors, `[[`, "contrasts")
  attr(x, "contrasts") <- if (length(contrasts) > 0L) contrasts
  x
}
