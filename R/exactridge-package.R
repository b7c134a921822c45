#' @keywords internal
#' @section Options:
#' * `exactridge.threads`: the default number of threads.
#' * `exactridge.route`: forces the choice of solver, for testing. One of `"automatic"`, `"factor"`,
#'   `"eigen"`, `"orthogonal"`, `"iterative"` and `"projection"`. They agree to the promised accuracy, except that
#'   `"iterative"` refuses penalties at which it does not converge.
#' @section Conditions:
#' Errors inherit from `exactridge_error`, warnings from `exactridge_warning` and messages from
#' `exactridge_message`. An error also has one of these classes:
#'
#' | Class | Cause |
#' |---|---|
#' | `exactridge_error_argument` | An argument is unknown or invalid. |
#' | `exactridge_error_data` | A column or a cell cannot be used. |
#' | `exactridge_error_needs_rows` | The rows are needed, but the fit was made with `model = FALSE`, or from chunks. |
#' | `exactridge_error_unavailable` | The quantity does not exist for this model. |
#' | `exactridge_error_memory` | The job is too large; `$bytes` is the memory that it needs. |
#' | `exactridge_error_internal` | A fault in the package. |
#' @useDynLib exactridge, .registration = TRUE
#' @import stats
"_PACKAGE"

utils::globalVariables(".data")

# Each method takes either class, and finds the fit and the penalty through R/model-penalties.R.
#' @evalNamespace sprintf("S3method(%1$s,cv_ridge,%1$s.ridge_path)", c(
#'   "AIC", "BIC", "coef", "confint", "cooks.distance", "deviance", "df.residual", "fitted", "formula",
#'   "hatvalues", "logLik", "model.frame", "model.matrix", "nobs", "predict", "residuals", "rstandard",
#'   "sigma", "summary", "terms", "vcov", "weights"
#' ))
NULL

# Two suggested packages must be told of this one, whichever is loaded first.
.onLoad <- function(libname, pkgname) {
  when_loaded <- function(package, register) {
    setHook(packageEvent(package, "onLoad"), function(...) register())
    if (isNamespaceLoaded(package)) register()
  }
  when_loaded("parsnip", register_engines)
  when_loaded("marginaleffects", register_marginaleffects)
}
