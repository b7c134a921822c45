# The probability of surviving past some times, as rows by times.
predict_survival <- function(fit, rows, lambda, times, newdata, newstrata) {
  baseline <- baseline_of(fit, lambda, "`type = \"survival\"`")
  times <- check_numbers(times %||% abort("argument", "`type = \"survival\"` needs `times`."), "times")
  if (is.null(newdata) && !is.null(newstrata)) abort("argument", "`newstrata` goes only with `newdata`.")
  strata <- if (is.null(newdata)) rows$y[, 3L] else new_strata(fit, baseline$strata, newdata, newstrata, rows$x$nrow)
  strata <- require_strata(fit, strata)
  wanted <- sort(unique(strata))
  last <- min(baseline$last[wanted], Inf, na.rm = TRUE)
  if (max(times) > last) warn("No subject was followed past time %g, so later times get the survival there.", last)
  link <- as.vector(linear_predictor(fit, rows, lambda))
  values <- exp(-exp(log_hazards(baseline, times, wanted)[match(strata, wanted), , drop = FALSE] + link))
  dimnames(values) <- list(rows$row_names, as.character(times))
  stats::napredict(rows$na.action, values)
}
