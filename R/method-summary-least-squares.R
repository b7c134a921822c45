# The summary of a linear model, in the layout of summary.lm().

summarise_least_squares <- function(fit, lambda, level) {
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

training_performance <- function(fit, model) {
  explained <- solve_at(fit, model$lambda)$dev.ratio
  if (model$rank == model$max_rank) {
    # The design can pass through every row, so the residuals say nothing of the noise.
    return(list(r.squared = explained, adj.r.squared = NA_real_, sigma = NA_real_))
  }
  rows <- fit$nobs - model$intercept
  list(
    r.squared = explained, adj.r.squared = 1 - (1 - explained) * rows / (rows - model$df), sigma = sqrt(model$variance)
  )
}

print_r_squared <- function(x, digits) {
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
