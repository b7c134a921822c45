# The summary of a model that is described by its deviance, in the layout of summary.glm().

summarise_likelihood <- function(fit, lambda, level) {
  family <- family_of(fit$settings)
  models <- solve_at(fit, lambda)
  common <- c(family_elements(fit, lambda), list(
    lambda = lambda, deviance = deviance_at(fit, lambda, models), null.deviance = fit$null.deviance
  ))
  has_errors <- if (is.null(fit$outputs)) !is.null(fit[["data"]]) else has_inference(fit) && length(lambda) == 1L
  by_output <- drop_penalty(coefficient_array(fit, models), TRUE)
  if (!has_errors) {
    return(c(common, list(coefficients = by_output, effective.df = df_at(fit, lambda, models))))
  }
  model <- model_at(fit, lambda, "`summary()`")
  estimates <- estimates_at(fit, lambda)
  table <- coefficient_table(model, estimates)
  limits <- coefficient_limits(model, estimates, level)
  common <- c(common, list(conf.int = limits, effective.df = model$df))
  if (!is.null(fit$outputs)) {
    return(c(common, list(coefficients = by_output, table = table)))
  }
  c(common, list(
    coefficients = if (lambda == 0) family$summary_columns(table) else table,
    ratios = if (!is.null(family$ratio_label)) {
      ratios <- utils::tail(exp(cbind(estimates, limits)), length(fit$predictors))
      `colnames<-`(ratios, c(family$ratio_label, colnames(limits)))
    },
    dispersion = if (!family$has_known_dispersion) model$variance,
    df.residual = model$df_residual,
    df.null = fit$nobs - model$intercept,
    aic = stats::AIC(family$log_likelihood(fit, lambda, model))
  ))
}

# What family_of() needs to rebuild the family from a summary, and what that family adds.
family_elements <- function(fit, lambda) {
  settings <- fit$settings
  c(settings[names(settings) %in% c("family", "link_variance")], family_of(settings)$summary_elements(fit, lambda))
}

print_ratios <- function(ratios, digits) {
  shown <- utils::head(ratios, printed_rows(ratios))
  cat("\n")
  print(shown, digits = digits)
  print_omitted(nrow(ratios) - nrow(shown), "$ratios")
}

# As many digits as print.summary.glm() shows.
format_deviance <- function(value, digits) format(value, digits = max(5L, digits + 1L))

print_deviances <- function(x, digits, shows_df = TRUE, test = NULL) {
  degrees <- function(df) if (shows_df && !is.null(df)) sprintf("  on %s degrees of freedom", format(round(df, 2L)))
  writeLines(c(
    "",
    if (!is.null(x$dispersion)) paste("       Dispersion:", format_deviance(x$dispersion, digits)),
    paste0("    Null deviance: ", format_deviance(x$null.deviance, digits), degrees(x$df.null)),
    paste0("Residual deviance: ", format_deviance(x$deviance, digits), degrees(x$df.residual)),
    test,
    describe_dropped(x$na.action),
    if (isTRUE(!is.na(x$aic))) paste("AIC:", format_deviance(x$aic, digits)),
    ""
  ))
}
