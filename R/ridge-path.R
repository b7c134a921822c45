# The layout of a saved fit; docs/saved-format.md describes it. A change needs a new version, and a
# migration in fit_of().
format_version <- 2L

new_ridge_path <- function(result, design, problem, call) {
  settings <- problem$settings
  note_non_unique(result, problem)
  labels <- penalty_labels(result$lambda)
  outputs <- design$data$outputs
  fit <- list(
    lambda = result$lambda,
    a0 = shape_intercepts(result$intercepts, outputs, labels),
    beta = shape_slopes(result$slopes, design$data$names, outputs, labels),
    df = replace(result$df, is.nan(result$df), NA),
    nzero = result$nzero,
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
    data = if (!problem$discards_rows) design$data,
    summary = result$summary,
    format = format_version
  )
  with_one_model(fit, design$data)
}

# A fit of one penalty has its coefficients, and without its `rows` may keep something in their place.
with_one_model <- function(fit, rows) {
  if (length(fit$lambda) == 1L) {
    fit$coefficients <- drop_penalty(coefficient_array(fit, solve_at(fit, fit$lambda)), TRUE)
    if (is.null(fit[["data"]])) {
      fit <- c(fit, family_of(fit$settings)$in_place_of_rows(replace(fit, "data", list(rows))))
    }
  }
  class(fit) <- "ridge_path"
  fit
}

# A fit of one nominal penalty that has these intercepts and slopes, and so serves only to predict.
with_coefficients <- function(fit, a0, beta) {
  fit[c("map", "working", "coefficients")] <- NULL
  fit[c("lambda", "df", "dev.ratio")] <- list(1, NA, NA)
  fit$a0 <- shape_intercepts(a0, fit$outputs, "s0")
  fit$beta <- shape_slopes(beta, fit$predictors, fit$outputs, "s0")
  fit
}

# With several outputs, as in glmnet: a matrix of intercepts, and a list of matrices of slopes.
shape_intercepts <- function(values, outputs, labels) {
  if (is.null(values) || is.null(outputs)) {
    return(if (!is.null(values)) `names<-`(values, labels))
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

# The ridge_path of either class of object.
fit_of <- function(object) {
  if (!inherits(object, c("ridge_path", "cv_ridge"))) {
    refuse("fit", "a result of `ridge_fit()` or `cv_ridge()`", object)
  }
  fit <- if (inherits(object, "cv_ridge")) object$fit else object
  if (identical(fit$format, 1L)) {
    fit$settings$alpha <- 0
    fit$format <- 2L
  }
  if (!identical(fit$format, format_version)) {
    abort(
      "unavailable", "This fit has format %s, and this exactridge reads format %d. Update exactridge.",
      describe(fit$format), format_version
    )
  }
  fit
}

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

# A row for each predictor: its least value and its greatest.
column_ranges <- function(fit) {
  columns <- seq_along(fit$predictors)
  fit$summary$moments[columns, 4:5, drop = FALSE] / fit$summary$units[columns]
}

# A column has two values, or one, if its variance is within this share of the most that its mean and range allow.
two_values_tolerance <- 1e-9

has_two_values <- function(fit) {
  moments <- lapply(moments_of(fit)[c("mean", "sd")], `[`, seq_along(fit$predictors))
  ends <- column_ranges(fit)
  moments$sd^2 >= (1 - two_values_tolerance) * (moments$mean - ends[, 1L]) * (ends[, 2L] - moments$mean)
}
