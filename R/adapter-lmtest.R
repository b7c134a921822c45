# lmtest's default methods refer every model to t. A likelihood's intervals are normal, as glm()'s are.

#' @rawNamespace S3method(lmtest::coeftest, ridge_path, coeftest_ridge)
#' @rawNamespace S3method(lmtest::coeftest, cv_ridge, coeftest_ridge)
coeftest_ridge <- function(x, vcov. = NULL, df = NULL, ...) { # nolint: object_name_linter.
  if (!is.function(vcov.) && !identical(...names(), "save")) check_no_dots(...)
  check_one_output(fit_of(x), "`coeftest()`")
  lmtest::coeftest.default(x, vcov., df %||% reference_df(x), ...)
}

#' @rawNamespace S3method(lmtest::coefci, ridge_path, coefci_ridge)
#' @rawNamespace S3method(lmtest::coefci, cv_ridge, coefci_ridge)
coefci_ridge <- function(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ...) { # nolint: object_name_linter.
  if (!is.function(vcov.)) check_no_dots(...)
  check_one_output(fit_of(x), "`coefci()`")
  lmtest::coefci.default(x, parm, level, vcov., df %||% reference_df(x), ...)
}

reference_df <- function(object) {
  if (family_of(fit_of(object)$settings)$has_known_dispersion) Inf else df.residual.ridge_path(object)
}
