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
#' The columns are named as broom names them for `lm` and glmnet. For a `cv_ridge`, `tidy(cv)` gives the error curve,
#' and `tidy(cv, s = "lambda.min")` the chosen model's coefficients.
#'
#' @param x A result of [ridge_fit()] or [cv_ridge()].
#' @param s,lambda A numeric vector of penalties, as in [coef.ridge_path()]; one penalty for `augment()`.
#' @param conf.int Logical: add intervals, as from [confint.ridge_path()]? It needs one penalty.
#' @param conf.level A number between 0 and 1.
#' @param exponentiate Logical: give the estimates and their intervals as odds, rate or hazard ratios? The
#'   standard errors stay on the scale of the link.
#' @param return_zeros Logical: keep the slopes that are zero? By default only ridge without bounds does, so that
#'   other fits list the variables that they selected.
#' @param data A data frame: the one that was fitted. The default is the response and the design.
#' @param newdata A data frame or a matrix to predict.
#' @param type.predict,type.residuals The `type` of [predict.ridge_path()] and of [residuals.ridge_path()].
#' @param se_fit,se.fit Logical: add the standard errors of `.fitted`? The two are the same.
#' @param interval,level,newoffset,weights As in [predict.ridge_path()].
#' @param row.names,optional,stringsAsFactors As in [as.data.frame()].
#' @param ... For `as.data.frame()` and a `cv_ridge`, the arguments of `tidy()`; otherwise it must be empty.
#' @return A tibble.
#' * `tidy()`: a row for each coefficient and penalty, with `term`, `step`, `estimate`, `lambda` and
#'   `dev.ratio`, after `class` or `response` where there are several. A single model that has a covariance
#'   also gets `std.error` and, at `lambda = 0`, `statistic` and `p.value`, unless it has more than 2,500 rows
#'   and more than 2,500 predictors. For a `cv_ridge` and no `s`: its curve, with `lambda`, `estimate`,
#'   `std.error`, `conf.low`, `conf.high` and `df`, and `nzero` unless it is plain ridge.
#' * `glance()`: one row that describes a model, a path or a cross-validation. A gaussian model's measures are
#'   those of [summary.ridge_path()], and `NA` where that has none. A `cv_ridge` adds the name of its `measure`, its
#'   value `cvm` and that value's standard error `cvsd`, at `s` or else at `lambda.min`.
#' * `augment()`: the data with `.fitted`; `.lower`, `.upper` and `.se.fit` if asked for; and, for the fitted
#'   rows, `.resid`, `.hat`, `.cooksd` and `.std.resid` where the family has them. They replace any columns of
#'   the same names.
#'
#' `as.data.frame()` is `tidy()` as a plain data frame.
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp, mtcars)
#' head(tidy(path))
#' tidy(path, s = 5, conf.int = TRUE)
#' glance(path, s = 5)
#' head(augment(path, mtcars[c("mpg", "wt", "hp")], s = 5))
#'
#' cv <- cv_ridge(mpg ~ wt + hp, mtcars, method = "loo")
#' tidy(cv, s = "lambda.min", conf.int = TRUE)
#' glance(cv)
#' @order 1
#' @export
tidy.ridge_path <- function(x, s = NULL, conf.int = FALSE, conf.level = 0.95, ..., lambda = NULL,
                            exponentiate = FALSE, return_zeros = NULL) {
  check_no_dots(...)
  check_fraction(conf.level, "conf.level")
  fit <- fit_of(x)
  s <- s_or_lambda(s, lambda)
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
  if (length(lambda) == 1L && has_inference(fit)) {
    tests <- unname(coefficient_table(model_at(fit, lambda, "`tidy()`"), table$estimate))[, -1L, drop = FALSE]
    columns <- lapply(seq_len(ncol(tests)), function(k) tests[, k])
    table <- append(table, stats::setNames(columns, c("std.error", "statistic", "p.value")[seq_along(columns)]), 3L)
  }
  if (!check_flag(return_zeros %||% is_ridge(fit$settings), "return_zeros")) {
    is_intercept <- seq_along(terms) <= fit$settings$intercept
    table <- lapply(table, `[`, table$estimate != 0 | is_intercept)
  }
  if (check_flag(exponentiate, "exponentiate")) {
    ratios <- names(table) %in% c("estimate", "conf.low", "conf.high")
    table[ratios] <- lapply(table[ratios], exp)
  }
  new_tibble(table)
}

with_outputs <- function(table, fit, each) {
  if (is.null(fit$outputs)) {
    return(table)
  }
  outputs <- list(rep_len(rep(fit$outputs, each = each), length(table[[1L]])))
  c(stats::setNames(outputs, if (is.null(fit$levels)) "response" else "class"), table)
}

#' @rdname tidy.ridge_path
#' @export
tidy.cv_ridge <- function(x, s = NULL, ..., lambda = NULL) {
  s <- s_or_lambda(s, lambda)
  if (!is.null(s)) {
    return(tidy.ridge_path(x, s, ...))
  }
  if (any(...names() %in% names(formals(tidy.ridge_path)))) {
    abort(
      "argument", "Without `s` this is the error curve, which cannot use %s. For slopes, give `s = \"lambda.min\"`.",
      quoted(...names())
    )
  }
  check_no_dots(...)
  curve <- lapply(x[c("cvm", "cvsd", "cvlo", "cvup")], as.vector)
  table <- c(
    list(lambda = rep_len(x$lambda, length(x$cvm))),
    stats::setNames(curve, c("estimate", "std.error", "conf.low", "conf.high")),
    lapply(model_sizes(fit_of(x)), rep_len, length(x$cvm))
  )
  new_tibble(if (is.matrix(x$cvm)) with_outputs(table, x$fit, length(x$lambda)) else table)
}

#' @rdname tidy.ridge_path
#' @export
glance.ridge_path <- function(x, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  s <- s_or_lambda(s, lambda)
  fit <- fit_of(x)
  if (is.null(s) && length(fit$lambda) > 1L) {
    return(new_tibble(list(nulldev = fit$null.deviance, nlambda = length(fit$lambda), nobs = fit$nobs)))
  }
  lambda <- penalty_of(x, s)
  models <- solve_at(fit, lambda)
  row <- list(
    lambda = stats::median(lambda), df = df_at(fit, lambda, models), null.deviance = fit$null.deviance,
    deviance = deviance_at(fit, lambda, models)
  )
  family <- family_of(fit$settings)
  criteria <- function(model) {
    value <- family$log_likelihood(fit, lambda, model)
    list(logLik = as.vector(value), AIC = stats::AIC(value), BIC = stats::BIC(value))
  }
  if (has_inference(fit) && is.null(fit$outputs)) {
    model <- model_at(fit, lambda, "`glance()`")
    row <- c(row, family$glance_columns(fit, model), criteria(model), df.residual = model$df_residual)
  } else if (!is_ridge(fit$settings)) {
    row$nzero <- length(nonzero_slopes(fit, lambda, models)[[1L]])
    if (supports(family, "likelihood") && !is.null(fit[["data"]])) {
      row <- c(row, criteria(counted_model(fit, lambda, models)))
    }
  } else if (supports(family, "likelihood") && !is.null(fit$outputs) && !is.null(fit[["data"]])) {
    # This likelihood needs no decomposition, so it can be given at any size.
    row <- c(row, criteria(NULL))
  }
  new_tibble(c(row, nobs = fit$nobs))
}

#' @rdname tidy.ridge_path
#' @export
glance.cv_ridge <- function(x, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  s <- s_or_lambda(s, lambda)
  if (!is.null(s)) {
    return(new_tibble(c(glance.ridge_path(x, s), validated_error(x, penalty_of(x, s)))))
  }
  # Responses that each have their own penalty are described by the median.
  choices <- lapply(x[c("lambda.min", "lambda.1se")], stats::median)
  new_tibble(c(choices, alpha = if (!is.null(x$alphas)) x$alpha, nobs = x$fit$nobs, validated_error(x, x$lambda.min)))
}

# NA at a penalty that was not validated. Responses that each have their own curve are averaged.
validated_error <- function(cv, lambda) {
  at <- \(curve) as.matrix(curve)[cbind(match(lambda, cv$lambda), seq_len(NCOL(curve)))]
  list(measure = unname(cv$name), cvm = mean(at(cv$cvm)), cvsd = if (is.matrix(cv$cvsd)) NA_real_ else at(cv$cvsd))
}

#' @rdname tidy.ridge_path
#' @export
as.data.frame.ridge_path <- function(x, row.names = NULL, optional = FALSE, ...,
                                     stringsAsFactors = FALSE) { # nolint: object_name_linter.
  as.data.frame(as.list(generics::tidy(x, ...)), row.names, optional, stringsAsFactors = stringsAsFactors)
}

#' @rdname tidy.ridge_path
#' @export
as.data.frame.cv_ridge <- as.data.frame.ridge_path
