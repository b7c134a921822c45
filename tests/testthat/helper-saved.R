# What a saved fit must go on answering. data-raw/saved-fits.R records the same list beside each fit. A
# question that the fit refuses is answered by the class of its error.
saved_answers <- function(fit, newdata, newoffset = NULL) {
  is_cv <- inherits(fit, "cv_ridge")
  on_path <- if (is_cv) "lambda.min" else fit$lambda[1L]
  questions <- alist(
    coef = coef(fit, s = on_path),
    coef_off_path = coef(fit, s = 0.37),
    link = predict(fit, newdata, s = on_path, newoffset = newoffset),
    response_off_path = predict(fit, newdata, s = 0.37, type = "response", newoffset = newoffset),
    fitted = fitted(fit, s = on_path),
    residuals = residuals(fit, s = on_path),
    deviance = deviance(fit, s = 0.37),
    log_likelihood = logLik(fit, s = 0.37),
    posterior = vcov(fit, s = 0.37, type = "posterior"),
    sampling = vcov(fit, s = 0.37, type = "sampling"),
    intervals = confint(fit, s = 0.37),
    rows = nobs(fit),
    curve = if (is_cv) as.list(tidy(fit)),
    kept = if (is_cv) fit$fit.preval
  )
  lapply(questions, function(question) tryCatch(eval(question), exactridge_error = function(error) class(error)[1L]))
}
