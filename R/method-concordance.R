#' @rdname survfit.ridge_path
#' @exportS3Method survival::concordance
concordance.ridge_path <- function(object, ..., newdata = NULL, s = NULL, lambda = NULL, newx = NULL, newy = NULL,
                                   newoffset = NULL, newstrata = NULL) {
  fit <- fit_of(object)
  check_supports(family_of(fit$settings), "survival", "`concordance()`")
  known <- setdiff(names(formals(survival::concordancefit)), c("y", "x", "strata", "weights", "reverse"))
  refuse_unknown(setdiff(dot_names(...), known), sys.function())
  lambda <- penalty_of(object, s, lambda)
  newdata <- one_newdata(newdata, newx)
  found <- if (is.null(newdata)) {
    if (!is.null(newy %||% newoffset %||% newstrata)) {
      abort("argument", "`newy`, `newoffset` and `newstrata` go only with `newdata`.")
    }
    own_concordance(fit, lambda, ...)
  } else {
    rows <- new_rows(fit, newdata, newoffset)
    y <- check_length(newy %||% new_outcomes(fit, newdata), "newy", rows$x$nrow)
    y <- with_new_strata(survival_columns(y, "newy"), fit, lambda, newdata, newstrata)
    concordance_of(y, as.vector(linear_predictor(fit, rows, lambda)), NULL, ...)
  }
  structure(c(found, list(call = own_call(match.call(), "concordance"))), class = "concordance")
}

#' @rdname survfit.ridge_path
#' @exportS3Method survival::concordance
concordance.cv_ridge <- concordance.ridge_path

own_concordance <- function(fit, lambda, ...) {
  data <- rows_of(fit, "`concordance()`")
  used <- positive_rows(data)
  concordance_of(data$y[used, , drop = FALSE], linear_predictor(fit, data, lambda)[used], data$weights[used], ...)
}

# `y` is as read_survival() gives it. Incomplete rows are left out.
concordance_of <- function(y, link, weights, ...) {
  complete <- stats::complete.cases(y, link)
  if (!any(complete)) abort("data", "No row of `newdata` is complete.")
  y <- y[complete, , drop = FALSE]
  with_context("argument", "The concordance could not be computed", survival::concordancefit(
    as_surv(y), link[complete], y[, 3L], weights[complete] %||% rep(1, nrow(y)), reverse = TRUE, ...
  ))
}
