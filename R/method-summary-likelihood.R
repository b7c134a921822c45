# The summary of a model that is described by its deviance, in the layout of summary.glm().

summarise_likelihood <- function(fit, lambda, level) {
  family <- family_of(fit$settings)
  common <- list(
    lambda = lambda, family = family$name, deviance = deviance_at(fit, lambda), null.deviance = fit$null.deviance
  )
  if (!supports(family, "covariance") || is.null(fit[["data"]])) {
    estimates <- drop_penalty(coefficient_array(fit, solve_at(fit, lambda)), TRUE)
    return(c(common, list(coefficients = estimates, effective.df = df_at(fit, lambda))))
  }
  model <- model_at(fit, lambda, "`summary()`")
  estimates <- estimates_at(fit, lambda)
  table <- coefficient_table(model, estimates)
  c(common, list(
    coefficients = if (lambda == 0) family$summary_columns(table) else table,
    conf.int = coefficient_limits(model, estimates, level),
    effective.df = model$df,
    df.residual = model$df_residual,
    df.null = fit$nobs - model$intercept,
    aic = stats::AIC(family$log_likelihood(fit, lambda, model))
  ))
}

# As many digits as print.summary.glm() shows.
format_deviance <- function(value, digits) format(value, digits = max(5L, digits + 1L))

print_deviances <- function(x, digits, shows_df = TRUE, test = NULL) {
  degrees <- function(df) if (shows_df && !is.null(df)) sprintf("  on %s degrees of freedom", format(round(df, 2L)))
  writeLines(c(
    "",
    paste0("    Null deviance: ", format_deviance(x$null.deviance, digits), degrees(x$df.null)),
    paste0("Residual deviance: ", format_deviance(x$deviance, digits), degrees(x$df.residual)),
    test,
    describe_dropped(x$na.action),
    if (!is.null(x$aic)) paste("AIC:", format_deviance(x$aic, digits)),
    ""
  ))
}
