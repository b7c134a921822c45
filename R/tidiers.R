#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' Ridge fits as tidy tables
#'
#' The columns are named as broom names them for `lm` and glmnet.
#'
#' @param x A result of [ridge_fit()] or [cv_ridge()].
#' @param s,lambda A numeric vector of penalties, as in [coef.ridge_path()]; one penalty for `augment()`.
#' @param conf.int Logical: add intervals, as from [confint.ridge_path()]? It needs one penalty.
#' @param conf.level A number between 0 and 1.
#' @param data A data frame: the one that was fitted. The default is the response and the design.
#' @param newdata A data frame or a matrix to predict.
#' @param type.predict The `type` of [predict.ridge_path()].
#' @param row.names,optional Not used.
#' @param ... For `augment()`, passed to `predict()`; for `as.data.frame()`, to `tidy()`.
#' @return A tibble.
#' * `tidy()`: a row for each coefficient and penalty, with `term`, `step`, `estimate`, `lambda` and
#'   `dev.ratio`, after `class` or `response` where there are several. One model also has
#'   `std.error` and, without a penalty, `statistic` and `p.value`. For a `cv_ridge` and no `s`: its
#'   curve, with `lambda`, `estimate`, `std.error`, `conf.low`, `conf.high` and `df`.
#' * `glance()`: one row, that describes a model, a path or a cross-validation.
#' * `augment()`: the data with `.fitted` and, for the fitted rows, `.resid`, `.hat`, `.cooksd` and
#'   `.std.resid` where the family has them.
#'
#' `as.data.frame()` is `tidy()` as a plain data frame.
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp, mtcars)
#' head(tidy(path))
#' tidy(path, s = 5, conf.int = TRUE)
#' glance(path, s = 5)
#' head(augment(path, mtcars[c("mpg", "wt", "hp")], s = 5))
#' @export
tidy.ridge_path <- function(x, s = NULL, conf.int = FALSE, conf.level = 0.95, ..., lambda = NULL) {
  fit <- fit_of(x)
  s <- either_name(s, lambda)
  lambda <- penalties_of(x, s)
  models <- solve_at(fit, lambda)
  values <- rbind(if (fit$settings$intercept) models$a0, models$beta)
  terms <- estimated_names(fit)
  step <- rep(seq_len(count_models(lambda)), each = length(values) / count_models(lambda))
  table <- list(
    term = rep_len(terms, length(values)), step = step, estimate = as.vector(values),
    lambda = rep(as.vector(lambda), each = length(values) / length(lambda)), dev.ratio = models$dev.ratio[step]
  )
  table <- with_outputs(table, fit, length(terms))
  if (check_flag(conf.int, "conf.int")) {
    limits <- confint.ridge_path(x, level = conf.level, s = s)
    table[c("conf.low", "conf.high")] <- list(unname(limits[, 1L]), unname(limits[, 2L]))
  }
  if (length(lambda) > 1L || !has_inference(fit)) {
    return(new_tibble(table))
  }
  tests <- unname(coefficient_table(model_at(fit, lambda, "`tidy()`"), table$estimate))[, -1L, drop = FALSE]
  columns <- lapply(seq_len(ncol(tests)), function(k) tests[, k])
  new_tibble(append(table, stats::setNames(columns, c("std.error", "statistic", "p.value")[seq_along(columns)]), 3L))
}

with_outputs <- function(table, fit, each) {
  if (is.null(fit$outputs)) {
    return(table)
  }
  outputs <- list(rep_len(rep(fit$outputs, each = each), length(table[[1L]])))
  c(stats::setNames(outputs, if (is.null(fit$levels)) "response" else "class"), table)
}

new_tibble <- function(columns) {
  table <- new_frame(as.list(columns), .set_row_names(NROW(columns[[1L]])))
  class(table) <- c("tbl_df", "tbl", "data.frame")
  table
}

#' @rdname tidy.ridge_path
#' @export
tidy.cv_ridge <- function(x, s = NULL, ..., lambda = NULL) {
  s <- either_name(s, lambda)
  if (!is.null(s)) {
    return(tidy.ridge_path(x, s, ...))
  }
  curve <- lapply(x[c("cvm", "cvsd", "cvlo", "cvup")], as.vector)
  table <- c(
    list(lambda = rep_len(x$lambda, length(x$cvm))),
    stats::setNames(curve, c("estimate", "std.error", "conf.low", "conf.high")),
    list(df = rep_len(x$fit$df, length(x$cvm)))
  )
  new_tibble(if (is.matrix(x$cvm)) with_outputs(table, x$fit, length(x$lambda)) else table)
}

#' @rdname tidy.ridge_path
#' @export
glance.ridge_path <- function(x, s = NULL, ..., lambda = NULL) {
  s <- either_name(s, lambda)
  fit <- fit_of(x)
  if (is.null(s) && length(fit$lambda) > 1L) {
    return(new_tibble(list(nulldev = fit$null.deviance, nlambda = length(fit$lambda), nobs = fit$nobs)))
  }
  lambda <- penalty_of(x, s)
  row <- list(lambda = lambda, df = solve_at(fit, lambda)$df, null.deviance = fit$null.deviance)
  row$deviance <- deviance_at(fit, lambda)
  if (has_inference(fit)) {
    model <- model_at(fit, lambda, "`glance()`")
    likelihood <- logLik.ridge_path(fit, lambda)
    row <- c(
      row, if (!model$is_normal) c(explained_shares(fit, model), sigma = sqrt(model$variance)),
      logLik = as.vector(likelihood), AIC = stats::AIC(likelihood), BIC = stats::BIC(likelihood),
      df.residual = model$df_residual
    )
  }
  new_tibble(c(row, nobs = fit$nobs))
}

#' @rdname tidy.ridge_path
#' @export
glance.cv_ridge <- function(x, s = NULL, ..., lambda = NULL) {
  s <- either_name(s, lambda)
  if (!is.null(s)) {
    return(glance.ridge_path(x, s))
  }
  # Responses that each have their own penalty are described by the median.
  new_tibble(c(lapply(x[c("lambda.min", "lambda.1se")], stats::median), nobs = x$fit$nobs))
}

#' @rdname tidy.ridge_path
#' @export
augment.ridge_path <- function(x, data = NULL, newdata = NULL, s = NULL, type.predict = "link", ...,
                               lambda = NULL) {
  s <- either_name(s, lambda)
  fit <- fit_of(x)
  lambda <- penalty_of(x, s)
  as_columns <- function(values, name) {
    if (!is.matrix(values)) {
      return(stats::setNames(list(unname(values)), name))
    }
    stats::setNames(lapply(seq_len(ncol(values)), function(k) unname(values[, k])), paste0(name, "_", colnames(values)))
  }
  as_table <- function(data) if (is.data.frame(data)) data else as.data.frame(as.matrix(data))
  if (!is.null(newdata)) {
    fitted <- predict.ridge_path(x, newdata, s, type.predict, ...)
    return(new_tibble(c(as_table(newdata), as_columns(fitted, ".fitted"))))
  }
  rows <- rows_of(fit, "`augment()` without `newdata`")
  # The columns are computed for the rows that were fitted, and `data` is cut down to them.
  omitted <- fit$na.action
  if (inherits(x, "cv_ridge")) x$fit$na.action <- NULL else x$na.action <- NULL
  added <- c(
    as_columns(predict.ridge_path(x, NULL, s, type.predict, ...), ".fitted"),
    as_columns(residuals.ridge_path(x, s), ".resid")
  )
  if (has_inference(fit) && fit$settings$family != "cox") {
    added[c(".hat", ".std.resid", ".cooksd")] <- influence_table(
      fit, model_at(fit, lambda, "`augment()`"), "`augment()`"
    )
  }
  if (is.null(data)) {
    data <- as_table(structure(columns_as_matrix(rows$x), dimnames = list(NULL, fit$predictors)))
    if (!is.matrix(rows$y)) data <- new_tibble(c(as_columns(rows$y, fit$response), data))
  }
  data <- as_table(data)
  if (nrow(data) != rows$x$nrow) {
    if (nrow(data) != rows$x$nrow + length(omitted)) {
      abort("argument", "`data` must have the %s of the fit, not %d.", counted(rows$x$nrow, "row"), nrow(data))
    }
    added <- lapply(added, stats::naresid, omit = omitted)
    if (!inherits(omitted, "exclude")) data <- data[-omitted, , drop = FALSE]
  }
  new_tibble(c(data, added))
}

#' @rdname tidy.ridge_path
#' @export
augment.cv_ridge <- augment.ridge_path

#' @rdname tidy.ridge_path
#' @export
as.data.frame.ridge_path <- function(x, row.names = NULL, optional = FALSE, ...) {
  table <- generics::tidy(x, ...)
  class(table) <- "data.frame"
  table
}

#' @rdname tidy.ridge_path
#' @export
as.data.frame.cv_ridge <- as.data.frame.ridge_path
