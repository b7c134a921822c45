#' Summarise a ridge fit
#'
#' At `lambda = 0` a gaussian summary equals that of [summary.lm()]. At a positive penalty it starts with
#' held-out performance: the leave-one-out RMSE and R-squared. Estimates, standard errors and intervals
#' follow, but no p-values: a t-test that ignores the shrinkage bias can reject a true zero almost every time.
#' For a path of several penalties and no `s`, it summarises the path.
#'
#' A design of rank `n`, intercept included, can fit even pure noise perfectly. Its summary therefore has no
#' residual standard error and no adjusted R-squared.
#'
#' Generalised linear models follow [summary.glm()], and Cox fits `survival::coxph()`. Under a logit or log link, and
#' for Cox, odds, rate or hazard ratios follow, with their intervals. Fits with several responses or classes give
#' their coefficients, standard errors and deviance. For all these, and for fits that keep no rows,
#' the held-out performance is the measure that [cv_ridge()] found at that penalty. Any held-out error is
#' slightly optimistic at a penalty that was chosen to minimise it.
#'
#' A lasso, an elastic net or a fit with bounds lists the variables that it selected, in `selected` and
#' `coefficients`. It has no standard errors, because the data chose which slopes are zero or at a bound.
#'
#' @inheritParams vcov.ridge_path
#' @param ... Must be empty.
#' @param s One penalty.
#' @return For a path, a list with `path`: a data frame with a row for each penalty. For one model, a list:
#' * `lambda`, `effective.df`, `coefficients` (four columns at `lambda = 0`, else two) and `conf.int`.
#'   With several responses or classes, `coefficients` has a column for each, and those columns are in `table`.
#' * `ratios`: the exponentials of the slopes and of their limits, where those are ratios.
#' * `dispersion`: where [glm()] estimates one. `n`, `nevent`, `concordance`: for Cox, as from `coxph()`.
#' * `loo`, `loo.rmse`, `loo.r.squared`: at a positive penalty, the leave-one-out mean squared error, its
#'   square root, and the matching R-squared: one minus its ratio to the null model's training error.
#' * `cvm`, `cvsd`: for a `cv_ridge`, the cross-validated measure and its standard error. With `groups`,
#'   prefer these to the leave-one-out error, whose training sets include the rest of a row's group.
#' * `r.squared`: the training R-squared. `adj.r.squared` adjusts it by the effective degrees of freedom.
#' * `sigma`, `df` and, at `lambda = 0`, `fstatistic`: as in [summary.lm()].
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp + disp, mtcars)
#' summary(path, s = 0)
#' summary(path, s = 5)
#' summary(path)
#' @export
summary.ridge_path <- function(object, s = NULL, level = 0.95, ..., lambda = NULL) {
  check_no_dots(...)
  fit <- fit_of(object)
  common <- list(call = object$call, description = describe_fit(fit), na.action = fit$na.action)
  if (is.null(s %||% lambda) && count_models(penalties_of(object, NULL)) > 1L) {
    if (!missing(level)) abort("argument", "`level` is for the intervals of one model, so it needs `s`.")
    return(structure(c(common, list(path = summarise_path(fit))), class = "summary.ridge_path"))
  }
  lambda <- penalty_of(object, s, lambda)
  summarise <- if (is_ridge(fit$settings)) family_of(fit$settings)$summarise else summarise_selection
  result <- summarise(fit, lambda, check_fraction(level, "level"))
  if (!missing(level) && is.null(result$conf.int)) abort("argument", "This fit has no intervals for `level` to set.")
  structure(c(common, held_out_performance(object, lambda), result), class = "summary.ridge_path")
}

summarise_path <- function(fit) {
  table <- path_table(fit)
  if (!is.null(fit$beta)) table$norm <- slope_norms(fit, fit$lambda)
  table
}

coefficient_table <- function(model, estimates) {
  errors <- standard_errors(model)
  table <- cbind(Estimate = estimates, `Std. Error` = errors)
  if (model$lambda > 0) {
    return(table)
  }
  statistics <- estimates / errors
  if (model$has_known_dispersion) {
    return(cbind(table, `z value` = statistics, `Pr(>|z|)` = 2 * stats::pnorm(-abs(statistics))))
  }
  cbind(table, `t value` = statistics, `Pr(>|t|)` = 2 * stats::pt(-abs(statistics), model$df_residual))
}

#' @export
print.summary.ridge_path <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  check_print_dots(..., also = setdiff(names(formals(stats::printCoefmat)), "..."))
  print_call(x$call)
  if (!is.null(x$path)) {
    cat(x$description, sep = "\n")
    print_path(x$path, digits)
    cat("\nnorm: the length of the standardised slopes. Use `s =` to summarise one model.\n")
    return(invisible(x))
  }
  # A summary in the layout of summary.lm() names no family, and at `lambda = 0` it prints exactly as that does.
  is_lm <- is.null(x$family)
  if (any(x$lambda > 0) || !is_lm) {
    cat(x$description[1L], "\n", describe_penalty(x$lambda, x$effective.df, digits), "\n\n", sep = "")
  }
  if (any(x$lambda > 0) || !is.null(x$cvm)) print_held_out(x, digits)
  if (!is.null(x$residuals)) {
    cat(if (x$weighted) "Weighted ", if (x$lambda > 0) "Training ", "Residuals:\n", sep = "")
    quartiles <- zapsmall(stats::quantile(x$residuals, names = FALSE), digits + 1L)
    print(stats::setNames(quartiles, c("Min", "1Q", "Median", "3Q", "Max")), digits = digits)
    cat("\n")
  }
  if (!is.null(x$selected)) {
    print_selection(x, digits)
    return(invisible(x))
  }
  print_coefficients(x, digits, ...)
  if (!is.null(x$ratios)) print_ratios(x$ratios, digits)
  if (is_lm) print_r_squared(x, digits) else family_of(x)$print_summary(x, digits)
  invisible(x)
}

print_coefficients <- function(x, digits, ...) {
  cat("Coefficients:\n")
  if (is.null(x$conf.int)) {
    return(print_estimates(x$coefficients, digits))
  }
  element <- if (is.null(x[["table"]])) "coefficients" else "table"
  table <- cbind(x[[element]], if (x$lambda > 0) x$conf.int)
  shown <- utils::head(table, printed_rows(table))
  if (x$lambda == 0) {
    stats::printCoefmat(shown, digits = digits, na.print = "NA", ...)
  } else {
    stats::printCoefmat(shown, digits = digits, cs.ind = 1:4, tst.ind = integer(), has.Pvalue = FALSE, ...)
  }
  print_omitted(nrow(table) - nrow(shown), paste0("$", element))
  if (x$lambda > 0) cat("---\nNo p-values: shrinkage biases the estimates, so the usual tests would mislead.\n")
}
