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
#' * modelsummary gives p-values only without a penalty, and takes no `vcov`. It shows `lambda` and the cross-validated
#'   error `cvm`, but no F statistic.
#' * marginaleffects and emmeans need a fit from a formula that has kept its rows. Only marginaleffects takes a
#'   multinomial fit, and only emmeans a `kernel`, whose part it leaves out.
#' * For marginaleffects `type` is `"response"` or `"link"`. Its intervals are symmetric on that scale, as they are for
#'   a `glm` with the same `type`. A Cox model's response is the relative risk, `exp(x %*% beta)`.
#' * vip's importance is the size of the standardised slope, or its length over several responses or classes. Without a
#'   penalty it is the size of the t or z statistic. Choose with `type`: `"standardized"`, `"stat"` or `"raw"`.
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

#' @rawNamespace S3method(marginaleffects::get_coef, ridge_path, get_coef_ridge)
#' @rawNamespace S3method(marginaleffects::get_coef, cv_ridge, get_coef_ridge)
get_coef_ridge <- function(model, ...) {
  attr(model, "estimates") %||% estimates_at(fit_of(model), penalty_of(model, NULL))
}

# It differentiates by changing the coefficients, which only get_predict_ridge() then reads.
#' @rawNamespace S3method(marginaleffects::set_coef, ridge_path, set_coef_ridge)
#' @rawNamespace S3method(marginaleffects::set_coef, cv_ridge, set_coef_ridge)
set_coef_ridge <- function(model, coefs, ...) structure(model, estimates = coefs)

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
  estimates <- matrix(get_coef_ridge(model), length(estimated_names(fit)))
  has_intercept <- fit$settings$intercept
  link <- engine_predict(
    rows$x, estimates[1L, ] * has_intercept, estimates[has_intercept + seq_along(fit$predictors), , drop = FALSE]
  )
  link <- by_model(link + as.vector(rows$offset %||% 0), fit, NULL)
  values <- as.vector(if (type == "link") link else family_of(fit$settings)$mean(link))
  groups <- if (!is.null(fit$outputs)) list(group = factor(rep(fit$outputs, each = rows$x$nrow), fit$outputs))
  list2DF(
    c(
      list(rowid = rep_len(newdata[["rowid"]] %||% seq_len(rows$x$nrow), length(values))), groups,
      list(estimate = values)
    )
  )
}
