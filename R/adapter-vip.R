# The importance of each predictor, for vip; see ?`exactridge-reports`.

#' @rawNamespace S3method(vip::vi_model, ridge_path, vi_model_ridge)
#' @rawNamespace S3method(vip::vi_model, cv_ridge, vi_model_ridge)
vi_model_ridge <- function(object, type = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  fit <- fit_of(object)
  lambda <- penalty_of(object, NULL, lambda)
  is_tested <- all(lambda == 0) && has_inference(fit) && is.null(fit$outputs)
  type <- check_choice(type %||% if (is_tested) "stat" else "standardized", "type", c("standardized", "stat", "raw"))
  slopes <- solve_at(fit, lambda)$beta
  if (type == "standardized") slopes <- standardised_slopes(fit, slopes)
  if (type == "stat") {
    errors <- matrix(standard_errors(model_at(fit, lambda, "`type = \"stat\"`")), ncol = ncol(slopes))
    slopes <- slopes / errors[fit$settings$intercept + seq_along(fit$predictors), , drop = FALSE]
  }
  table <- tibble::as_tibble(c(
    list(Variable = fit$predictors, Importance = unname(sqrt(rowSums(slopes^2)))),
    if (is.null(fit$outputs)) list(Sign = ifelse(stats::setNames(slopes[, 1L], fit$predictors) > 0, "POS", "NEG"))
  ))
  statistic <- if (family_of(fit$settings)$has_known_dispersion) "|z-statistic|" else "|t-statistic|"
  label <- switch(type, standardized = "|standardised coefficients|", stat = statistic, raw = "|raw coefficients|")
  structure(table, type = label, class = c("vi", class(table)))
}
