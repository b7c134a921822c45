#' Summarise a ridge fit
#'
#' At `lambda = 0` this is [summary.lm()]. At a positive penalty it leads with held-out performance: the
#' leave-one-out RMSE and R-squared. Estimates, standard errors and intervals follow, but no p-values: a
#' t-test that ignores the shrinkage bias can reject a true zero almost every time. For a path of several
#' penalties and no `s`, it summarises the path.
#'
#' A design of rank `n`, intercept included, can pass through every row of pure noise. Its summary has no
#' residual standard error and no adjusted R-squared.
#'
#' Binomial and Poisson fits follow [summary.glm()], and Cox fits `survival::coxph()`. Fits with several
#' responses or classes give their coefficients and deviance. For all these, and for fits that keep no rows,
#' the held-out performance is the measure that [cv_ridge()] found at that penalty. Any held-out error is
#' slightly optimistic at a penalty that was chosen to minimise it.
#'
#' @inheritParams vcov.ridge_path
#' @param s One penalty.
#' @return For a path, a list with `path`: a data frame with a row for each penalty. For one model, a list:
#' * `lambda`, `effective.df`, `coefficients` (four columns at `lambda = 0`, else two) and `conf.int`.
#' * `loo`, `loo.rmse`, `loo.r.squared`: at a positive penalty, the leave-one-out mean squared error, its
#'   root, and one less its ratio to the null model's training error.
#' * `cvm`, `cvsd`: for a `cv_ridge`, the cross-validated measure and its standard error. With `groups`, trust
#'   these: leave-one-out trains on the rest of a row's group.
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
  summarise <- if (fit$settings$family == "gaussian") summarise_gaussian else summarise_likelihood
  result <- summarise(fit, lambda, check_fraction(level, "level"))
  if (!missing(level) && is.null(result$conf.int)) abort("argument", "This fit has no intervals for `level` to set.")
  structure(c(common, held_out_performance(object, lambda), result), class = "summary.ridge_path")
}

summarise_path <- function(fit) {
  table <- path_table(fit)
  if (!is.null(fit$beta)) table$norm <- slope_norms(fit, fit$lambda)
  table
}

slope_norms <- function(fit, lambda) {
  squares <- colSums(standardised_slopes(fit, solve_at(fit, lambda)$beta)^2)
  sqrt(colSums(matrix(squares, ncol = length(lambda))))
}

# Slopes for each standard deviation of their column.
standardised_slopes <- function(fit, beta) beta * moments_of(fit)$sd[seq_len(nrow(beta))]

coefficient_table <- function(model, estimates) {
  errors <- standard_errors(model)
  table <- cbind(Estimate = estimates, `Std. Error` = errors)
  if (model$lambda > 0) {
    return(table)
  }
  statistics <- estimates / errors
  if (model$is_normal) {
    return(cbind(table, `z value` = statistics, `Pr(>|z|)` = 2 * stats::pnorm(-abs(statistics))))
  }
  cbind(table, `t value` = statistics, `Pr(>|t|)` = 2 * stats::pt(-abs(statistics), model$df_residual))
}

summarise_gaussian <- function(fit, lambda, level) {
  model <- model_at(fit, lambda, "`summary()`")
  estimates <- estimates_at(fit, model$lambda)
  has_rows <- !is.null(fit[["data"]])
  df_residual <- model$df_residual
  c(training_performance(fit, model), list(
    lambda = model$lambda,
    residuals = if (has_rows) drop_penalty(residuals_at(fit, model$lambda, "pearson"), TRUE),
    weighted = length(unique(range(fit[["data"]]$weights %||% 1))) > 1L,
    coefficients = coefficient_table(model, estimates),
    conf.int = coefficient_limits(model, estimates, level),
    df = c(model$df + model$intercept, df_residual, length(estimates)),
    effective.df = model$df,
    fstatistic = if (model$lambda == 0 && model$df > 0 && df_residual > 0) {
      c(value = f_statistic(fit, model), numdf = model$df, dendf = df_residual)
    }
  ))
}

f_statistic <- function(fit, model) {
  moments <- moments_of(fit)
  response <- length(moments$sd)
  total <- moments$weight * (moments$sd[response]^2 + (!model$intercept) * moments$mean[response]^2)
  (total - model$rss) / model$df / model$variance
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
  if (any(x$lambda > 0) || !is.null(x$family)) {
    cat(x$description[1L], "\n", describe_penalty(x$lambda, x$effective.df, digits), "\n\n", sep = "")
  }
  if (any(x$lambda > 0) || !is.null(x$cvm)) print_held_out(x, digits)
  if (!is.null(x$residuals)) {
    cat(if (x$weighted) "Weighted ", if (x$lambda > 0) "Training ", "Residuals:\n", sep = "")
    quartiles <- zapsmall(stats::quantile(x$residuals, names = FALSE), digits + 1L)
    print(stats::setNames(quartiles, c("Min", "1Q", "Median", "3Q", "Max")), digits = digits)
    cat("\n")
  }
  print_coefficients(x, digits, ...)
  if (is.null(x$family)) print_goodness(x, digits) else print_likelihood(x, digits)
  invisible(x)
}

print_coefficients <- function(x, digits, ...) {
  cat("Coefficients:\n")
  if (is.null(x$conf.int)) {
    return(print_estimates(x$coefficients, digits))
  }
  table <- if (x$lambda > 0) cbind(x$coefficients, x$conf.int) else x$coefficients
  shown <- utils::head(table, if (nrow(table) > 200L) 40L else 200L)
  if (x$lambda == 0) {
    stats::printCoefmat(shown, digits = digits, na.print = "NA", ...)
  } else {
    stats::printCoefmat(shown, digits = digits, cs.ind = 1:4, tst.ind = integer(), has.Pvalue = FALSE, ...)
  }
  print_omitted(nrow(table) - nrow(shown), "$coefficients")
  if (x$lambda > 0) cat("---\nNo p-values: shrinkage biases the estimates, so the usual tests would mislead.\n")
}

print_goodness <- function(x, digits) {
  number <- function(value) formatC(value, digits = digits, width = 1L)
  dropped <- describe_dropped(x$na.action)
  if (is.na(x$sigma)) {
    writeLines(c(
      "", dropped, sprintf("Training R-squared:  %s", number(x$r.squared)),
      "With so many predictors it can reach 1 on pure noise. Judge the fit on held-out rows.", ""
    ))
    return(invisible())
  }
  cat(sprintf(
    "\nResidual standard error: %s on %s degrees of freedom\n",
    format(signif(x$sigma, digits)), format(round(x$df[2L], 2L), scientific = FALSE)
  ))
  writeLines(as.character(dropped))
  cat(sprintf(
    "%s R-squared:  %s,\tAdjusted R-squared:  %s \n", if (x$lambda > 0) "Training" else "Multiple",
    number(x$r.squared), number(x$adj.r.squared)
  ))
  f <- x$fstatistic
  if (!is.null(f)) {
    p_value <- format.pval(stats::pf(f[1L], f[2L], f[3L], lower.tail = FALSE), digits = digits)
    cat(sprintf("F-statistic: %s on %d and %d DF,  p-value: %s\n", number(f[1L]), f[2L], f[3L], p_value))
  }
  cat("\n")
}
