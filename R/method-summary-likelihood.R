# summary() for the families other than gaussian.

summarise_likelihood <- function(fit, lambda, level) {
  family <- fit$settings$family
  deviance <- deviance_at(fit, lambda)
  common <- list(lambda = lambda, family = family, deviance = deviance, null.deviance = fit$null.deviance)
  if (!is.null(fit$outputs) || is.null(fit[["data"]])) {
    estimates <- drop_penalty(coefficient_array(fit, solve_at(fit, lambda)), TRUE)
    return(c(common, list(coefficients = estimates, effective.df = df_at(fit, lambda))))
  }
  model <- likelihood_model(fit, lambda, "`summary()`")
  estimates <- estimates_at(fit, lambda)
  table <- coefficient_table(model, estimates)
  if (family == "cox" && lambda == 0) {
    table <- cbind(table[, 1L, drop = FALSE], exp(estimates), table[, -1L, drop = FALSE])
    colnames(table) <- c("coef", "exp(coef)", "se(coef)", "z", "Pr(>|z|)")
  }
  c(common, list(
    coefficients = table, conf.int = coefficient_limits(model, estimates, level), effective.df = model$df,
    df.residual = model$df_residual, df.null = fit$nobs - model$intercept,
    aic = stats::AIC(likelihood_at(fit, lambda, model))
  ))
}

print_likelihood <- function(x, digits) {
  number <- function(value) format(value, digits = max(5L, digits + 1L))
  degrees <- function(df) {
    if (is.null(df) || x$family == "cox") "" else sprintf("  on %s degrees of freedom", format(round(df, 2L)))
  }
  cat(
    "\n    Null deviance: ", number(x$null.deviance), degrees(x$df.null),
    "\nResidual deviance: ", number(x$deviance), degrees(x$df.residual), "\n", sep = ""
  )
  if (x$family == "cox" && x$lambda == 0) {
    gain <- x$null.deviance - x$deviance
    p_value <- format.pval(stats::pchisq(gain, x$effective.df, lower.tail = FALSE), digits = digits)
    cat(sprintf("Likelihood ratio test: %s on %d df, p-value: %s\n", number(gain), x$effective.df, p_value))
  }
  writeLines(c(describe_dropped(x$na.action), if (!is.null(x$aic)) paste("AIC:", number(x$aic)), ""))
}
