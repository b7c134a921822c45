# The summary of a lasso, an elastic net or a bounded fit: the variables that it selected, and no standard errors.

summarise_selection <- function(fit, lambda, level) {
  models <- solve_at(fit, lambda)
  estimates <- selected_coefficients(fit, lambda, models)
  c(family_elements(fit, lambda), list(
    lambda = lambda,
    selected = names(nonzero_slopes(fit, lambda, models)[[1L]]),
    predictors = length(fit$predictors),
    coefficients = if (is.matrix(estimates)) estimates else cbind(Estimate = estimates),
    effective.df = df_at(fit, lambda, models),
    deviance = deviance_at(fit, lambda, models),
    null.deviance = fit$null.deviance,
    dev.ratio = models$dev.ratio
  ))
}

print_selection <- function(x, digits) {
  cat(sprintf("%d of %s selected:\n", length(x$selected), counted(x$predictors, "predictor")))
  table <- x$coefficients
  shown <- utils::head(table, c(printed_rows(table), print_limits$columns))
  print(shown, digits = digits)
  print_omitted(length(table) - length(shown), "$coefficients")
  explained <- if (family_of(x)$is_least_squares) "R-squared" else "share of the deviance explained"
  writeLines(c(
    "---",
    "No standard errors: the data chose which slopes are zero or at a bound, so the",
    "usual formulas do not hold.",
    "",
    sprintf("Training %s: %s", explained, formatC(x$dev.ratio, digits = digits, width = 1L)),
    describe_events(x),
    describe_dropped(x$na.action),
    ""
  ))
}
