# The two methods by which emmeans reads a model; see ?`exactridge-reports`.

#' @rawNamespace S3method(emmeans::recover_data, ridge_path, recover_data_ridge)
#' @rawNamespace S3method(emmeans::recover_data, cv_ridge, recover_data_ridge)
recover_data_ridge <- function(object, data = NULL, ...) {
  fit <- fit_of(object)
  terms <- stats::delete.response(terms.ridge_path(fit))
  weights <- if (is.null(data)) fit$data$weights
  data <- data %||% source_frame(fit, "emmeans")
  parameters <- setdiff(all.vars(terms), names(data))
  emmeans::recover_data(fit$call, terms, NULL, data = data, params = parameters, pwts = weights)
}

#' @rawNamespace S3method(emmeans::emm_basis, ridge_path, emm_basis_ridge)
#' @rawNamespace S3method(emmeans::emm_basis, cv_ridge, emm_basis_ridge)
emm_basis_ridge <- function(object, trms, xlev, grid, ..., lambda = NULL, vcov. = NULL) { # nolint: object_name_linter.
  fit <- fit_of(object)
  family <- family_of(fit$settings)
  if (!is.null(fit$outputs) && !family$is_least_squares) {
    abort("unavailable", "emmeans cannot use a multinomial fit. marginaleffects can.")
  }
  lambda <- penalty_of(object, NULL, lambda)
  estimates <- unname(estimates_at(fit, lambda))
  covariance <- matrix(NA_real_, length(estimates), length(estimates))
  df <- Inf
  if (has_inference(fit)) {
    covariance <- vcov.ridge_path(fit, lambda)
    if (anyNA(covariance)) {
      abort("unavailable", "These coefficients are not unique, so emmeans needs a positive penalty.")
    }
    if (!family$has_known_dispersion) df <- df.residual.ridge_path(fit, lambda)
  }
  if (!is.null(vcov.)) covariance <- if (is.function(vcov.)) vcov.(object) else vcov.
  x <- cbind(if (fit$settings$intercept) 1, columns_as_matrix(new_formula_rows(fit$blueprint, grid)$x))
  list(
    X = diag(max(length(fit$outputs), 1L)) %x% x, bhat = estimates, nbasis = matrix(NA), V = covariance,
    dffun = degrees_of_freedom, dfargs = list(df = df), misc = emmeans_labels(fit, family)
  )
}

degrees_of_freedom <- function(k, dfargs) dfargs$df

# How emmeans returns to the scale of the response, and what it calls the result.
emmeans_labels <- function(fit, family) {
  link <- family$link_name %||% "identity"
  labels <- list(ylevs = if (!is.null(fit$outputs)) list(rep.meas = fit$outputs))
  if (link != "identity") {
    labels$tran <- if (startsWith(link, "mu^")) emmeans::make.tran("power", fit$settings$link_variance$power) else link
    labels$inv.lbl <- family$mean_label
  }
  if (!family$is_least_squares) labels$sigma <- NA
  labels[lengths(labels) > 0L]
}
