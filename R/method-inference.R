#' Covariances, intervals and likelihood
#'
#' With `A` the inverse of the penalised cross-products and `H` the hat matrix, the residual degrees of
#' freedom are `n - tr(2H - H^2)` and `sigma^2` is the residual sum of squares divided by them. At
#' `lambda = 0` with full rank, each function returns what it does for [lm()]; without full rank, coefficients
#' that cannot be estimated have `NA` variances.
#'
#' If the design, intercept included, has rank `n`, those degrees of freedom can be close to zero. `sigma^2`
#' is then the penalised residual sum of squares divided by `n - m`, on `n - m` degrees of freedom, where `m`
#' is the number of unpenalised coefficients. Such a fit has no intervals at `lambda = 0`.
#'
#' For the other families the expected information takes the place of the cross-products. Where [glm()] estimates a
#' dispersion, so does this, from Pearson's residuals, and the intervals use t. Otherwise they are normal (Wald)
#' intervals. The log-likelihood is `NA` for the quasi families, which have none, and for Tweedie's, as in [glm()].
#'
#' With several responses or classes the coefficients are named `output:term`. Those of the classes sum to zero, and
#' have a covariance if there are at most 2,500 slopes in all. The lasso, the elastic net and fits with bounds have
#' none.
#'
#' @inheritParams coef.ridge_path
#' @param s One penalty. It is required for a path of several.
#' @param type `"posterior"` is `sigma^2 A`, from which every standard error and interval comes. It allows for
#'   the shrinkage bias if the true coefficients are about as large as the penalty implies, when it is read as
#'   a normal prior. `"sampling"` is the estimator's variance over repeated samples, `sigma^2 A Z'WZ A`, which
#'   ignores the bias.
#' @param parm A character or numeric vector: the coefficients wanted.
#' @param level A number between 0 and 1.
#' @param k A number: AIC's penalty for each degree of freedom.
#' @param ... For `AIC()` and `BIC()` without `s`, more models to compare; otherwise it must be empty.
#' @return `vcov()`: a matrix on the scale of `x`. `confint()`: a matrix of intervals, which
#'   `lmtest::coeftest()` agrees with. `logLik()`, `AIC()` and `BIC()` count effective degrees of
#'   freedom. The others: a number.
#' @examples
#' fit <- ridge_fit(mpg ~ wt + hp + disp, mtcars, lambda = 5)
#' sqrt(diag(vcov(fit)))
#' confint(fit)
#' c(sigma(fit), df.residual(fit), AIC(fit))
#' @export
vcov.ridge_path <- function(object, s = NULL, type = c("posterior", "sampling"), ..., lambda = NULL) {
  # Other packages pass lm()'s `complete`; every coefficient is always present.
  if (!identical(...names(), "complete")) check_no_dots(...)
  type <- check_choice(type, "type", c("posterior", "sampling"))
  model <- one_model(object, s, lambda, "`vcov()`")
  fit <- fit_of(object)
  covariance <- family_of(fit$settings)$covariance(working_fit(fit), model, type)
  covariance <- original_covariance(covariance, model$map, model$intercept, max(length(fit$outputs), 1L))
  dimnames(covariance) <- rep(list(coefficient_names(fit)), 2L)
  covariance
}

#' @rdname vcov.ridge_path
#' @export
confint.ridge_path <- function(object, parm, level = 0.95, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  model <- one_model(object, s, lambda, "`confint()`")
  check_has_intervals(model)
  limits <- coefficient_limits(model, estimates_at(fit_of(object), model$lambda), check_fraction(level, "level"))
  if (missing(parm)) {
    return(limits)
  }
  with_context("argument", "`parm` must name or number coefficients", limits[parm, , drop = FALSE])
}

standard_errors <- function(model) {
  if (!is.null(model[["covariance"]])) {
    return(sqrt(diag(original_covariance(model$covariance, model$map, model$intercept, model$outputs))))
  }
  as.vector(outer(sqrt(unscaled_variances(model, "posterior")), sqrt(model$variance)))
}

coefficient_limits <- function(model, estimates, level) {
  half <- t_quantile(model, level) * standard_errors(model)
  limits <- cbind(estimates - half, estimates + half)
  colnames(limits) <- paste(format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3L), "%")
  limits
}

t_quantile <- function(model, level) {
  df <- if (model$has_known_dispersion) Inf else model$df_residual
  if (df > 0) stats::qt((1 + level) / 2, df) else NaN
}

check_has_intervals <- function(model) {
  if (model$df_residual == 0 && !model$has_known_dispersion) {
    abort(
      "unavailable",
      "The fit passes through every row, so it has no intervals. Use a positive penalty."
    )
  }
}

#' @rdname vcov.ridge_path
#' @export
sigma.ridge_path <- function(object, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  sqrt(least_squares_model(fit_of(object), penalty_of(object, s, lambda), "`sigma()`")$variance)
}

#' @rdname vcov.ridge_path
#' @export
df.residual.ridge_path <- function(object, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  one_model(object, s, lambda, "`df.residual()`")$df_residual
}

#' @rdname vcov.ridge_path
#' @export
deviance.ridge_path <- function(object, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  fit <- fit_of(object)
  family_of(fit$settings)$deviance(fit, penalties_of(object, s, lambda))
}

#' @rdname vcov.ridge_path
#' @export
logLik.ridge_path <- function(object, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  fit <- fit_of(object)
  family <- family_of(fit$settings)
  # Only the linear model's likelihood follows from its summary alone.
  if (!supports(family, "linear_theory")) rows_of(fit, "`logLik()`")
  check_supports(family, "likelihood", "`logLik()`")
  lambda <- penalty_of(object, s, lambda)
  family$log_likelihood(
    fit, lambda, if (is_ridge(fit$settings)) model_at(fit, lambda, "`logLik()`") else counted_model(fit, lambda)
  )
}

#' @rdname vcov.ridge_path
#' @export
AIC.ridge_path <- function(object, ..., k = 2, s = NULL, lambda = NULL) {
  if (missing(s) && missing(lambda)) {
    return(NextMethod())
  }
  stats::AIC(logLik.ridge_path(object, s = s, ..., lambda = lambda), k = k)
}

#' @rdname vcov.ridge_path
#' @export
BIC.ridge_path <- function(object, ..., s = NULL, lambda = NULL) {
  if (missing(s) && missing(lambda)) {
    return(NextMethod())
  }
  stats::BIC(logLik.ridge_path(object, s = s, ..., lambda = lambda))
}
