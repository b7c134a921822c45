#' Tables, marginal effects, marginal means and importance
#'
#' These packages take a `cv_ridge`, at `lambda.min`, or a fit of one penalty. At `lambda = 0` they give what they give
#' for [lm()] and [glm()]. Otherwise their standard errors come from [vcov.ridge_path()], which takes the penalty as
#' known. The lasso, the elastic net and fits with bounds get estimates without standard errors.
#'
#' | Package | Call | Another penalty |
#' |---|---|---|
#' | modelsummary | `modelsummary(list(ridge = cv, ols = fit))` | `lambda = "lambda.1se"` |
#' | marginaleffects | `avg_slopes(cv)`, `predictions(cv)` | Fit that penalty with [ridge_fit()] |
#' | emmeans | `emmeans(cv, "group")`, `emtrends(cv, "group", "x")` | `lambda = "lambda.1se"` |
#' | vip | `vi(cv)`, `vip(cv)` | `lambda = "lambda.1se"` |
#'
#' Write `lambda =` and not `s =`, which these packages would take for an argument of their own.
#'
#' * modelsummary gives p-values only without a penalty, and takes no `vcov`. Below the coefficients it shows `lambda`
#'   and the cross-validated error `cvm`, but no F statistic or log-likelihood.
#' * marginaleffects and emmeans need a fit from a formula that has kept its rows. They see only the columns that the
#'   model uses; to group by another, give the data as `newdata` or `data`.
#' * Multinomial fits work in marginaleffects but not in emmeans. Fits with a `kernel` work in emmeans, whose means
#'   leave out the kernel's term, but not in marginaleffects.
#' * For marginaleffects `type` is `"response"` or `"link"`. Its intervals are symmetric on that scale, as they are for
#'   a `glm` with the same `type`. A Cox model's response is the risk relative to a row at the columns' means, with
#'   factors at their first level. For log hazard ratios use `"link"`.
#' * vip's importance is the size of the standardised slope; with several responses or classes, the root of their sum of
#'   squares. Without a penalty it is the size of the t or z statistic. Choose with `type`: `"standardized"`, `"stat"`
#'   or `"raw"`.
#'
#' @name exactridge-reports
#' @seealso [tidy.ridge_path()] for broom, [exactridge-parsnip] and [ridge_caret()].
#' @examplesIf rlang::is_installed(c("emmeans", "marginaleffects"))
#' cv <- cv_ridge(len ~ supp * dose, ToothGrowth, method = "loo")
#' emmeans::emmeans(cv, "supp", at = list(dose = 1), by = "dose")
#' marginaleffects::avg_slopes(cv)
NULL

# marginaleffects takes only the classes that this option lists.
register_marginaleffects <- function() {
  options(
    marginaleffects_model_classes = union(getOption("marginaleffects_model_classes"), c("ridge_path", "cv_ridge"))
  )
}

#' @rawNamespace S3method(insight::get_data, ridge_path, get_data_ridge)
#' @rawNamespace S3method(insight::get_data, cv_ridge, get_data_ridge)
get_data_ridge <- function(x, ...) source_frame(fit_of(x), "This package")

#' @rawNamespace S3method(insight::get_parameters, ridge_path, get_parameters_ridge)
#' @rawNamespace S3method(insight::get_parameters, cv_ridge, get_parameters_ridge)
get_parameters_ridge <- function(x, ...) {
  estimates <- get_coef_ridge(x)
  data.frame(Parameter = names(estimates), Estimate = unname(estimates))
}

#' @rawNamespace S3method(marginaleffects::get_coef, ridge_path, get_coef_ridge)
#' @rawNamespace S3method(marginaleffects::get_coef, cv_ridge, get_coef_ridge)
get_coef_ridge <- function(model, ...) {
  estimates_at(fit_of(model), penalty_of(model, NULL))
}

# It differentiates by changing the coefficients.
#' @rawNamespace S3method(marginaleffects::set_coef, ridge_path, set_coef_ridge)
#' @rawNamespace S3method(marginaleffects::set_coef, cv_ridge, set_coef_ridge)
set_coef_ridge <- function(model, coefs, ...) {
  fit <- fit_of(model)
  coefs <- matrix(coefs, length(estimated_names(fit)))
  has_intercept <- fit$settings$intercept
  with_coefficients(fit, coefs[1L, ] * has_intercept, coefs[has_intercept + seq_along(fit$predictors), , drop = FALSE])
}

#' @rawNamespace S3method(marginaleffects::get_vcov, ridge_path, get_vcov_ridge)
#' @rawNamespace S3method(marginaleffects::get_vcov, cv_ridge, get_vcov_ridge)
get_vcov_ridge <- function(model, vcov = NULL, ...) {
  if (is.null(vcov) || isTRUE(vcov)) {
    return(if (has_inference(fit_of(model))) vcov.ridge_path(model))
  }
  if (is.function(vcov)) vcov <- vcov(model)
  if (!isFALSE(vcov) && !is.matrix(vcov)) refuse("vcov", "TRUE, FALSE, a matrix or a function", vcov)
  if (is.matrix(vcov)) vcov
}

#' @rawNamespace S3method(marginaleffects::get_predict, ridge_path, get_predict_ridge)
#' @rawNamespace S3method(marginaleffects::get_predict, cv_ridge, get_predict_ridge)
get_predict_ridge <- function(model, newdata = get_data_ridge(model), type = "response", ...) {
  fit <- fit_of(model)
  if (any(c("s", "lambda") %in% ...names())) {
    abort("argument", "marginaleffects cannot change the penalty. Fit that one with `ridge_fit()`.")
  }
  if (has_kernel(fit)) abort("unavailable", "marginaleffects cannot use a `kernel`.")
  type <- check_choice(type, "type", c("response", "link"))
  rows <- new_rows(fit, newdata)
  family <- family_of(fit$settings)
  lambda <- penalty_of(model, NULL)
  link <- linear_predictor(fit, rows, lambda)
  if (type == "response" && !family$has_intercept) link <- link - sum(reference_row(fit) * solve_at(fit, lambda)$beta)
  values <- as.vector(if (type == "link") link else family$mean(link))
  groups <- if (!is.null(fit$outputs)) list(group = factor(rep(fit$outputs, each = rows$x$nrow), fit$outputs))
  list2DF(
    c(
      list(rowid = rep_len(newdata[["rowid"]] %||% seq_len(rows$x$nrow), length(values))), groups,
      list(estimate = values)
    )
  )
}

# Differences of relative risks depend on the row that they are relative to. This is coxph()'s: the columns' means, but
# 0 for an indicator.
reference_row <- function(fit) {
  ends <- column_ranges(fit)
  moments_of(fit)$mean[seq_along(fit$predictors)] * !(has_two_values(fit) & ends[, 1L] == 0 & ends[, 2L] == 1)
}
