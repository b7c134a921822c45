# From a method's `s` to penalties, and from penalties to coefficients.

penalties_of <- function(object, s, lambda = NULL) {
  if (!is.null(s) && !is.null(lambda)) abort("argument", "Give `s` or `lambda`, not both.")
  name <- if (is.null(lambda)) "s" else "lambda"
  s <- s %||% lambda
  if (!inherits(object, "cv_ridge")) {
    return(if (is.null(s)) fit_of(object)$lambda else check_numbers(s, name, least = 0))
  }
  if (is.numeric(s)) {
    return(check_numbers(s, name, least = 0))
  }
  choice <- check_choice(s %||% "lambda.min", name, c("lambda.min", "lambda.1se"))
  if (anyNA(object[[choice]])) {
    abort("unavailable", "`method = \"%s\"` has no standard error, and so no `lambda.1se`.", object$method)
  }
  object[[choice]]
}

# For methods that describe a single model.
penalty_of <- function(object, s, lambda = NULL) {
  penalties <- penalties_of(object, s, lambda)
  if (length(penalties) > 1L) {
    abort("argument", "This describes one model, so `s` must be one penalty, not %d.", length(penalties))
  }
  penalties
}

# a0, beta, df and dev.ratio at any penalties. Those off the path are solved for, never interpolated.
solve_at <- function(fit, lambda) {
  position <- match(lambda, fit$lambda)
  if (identical(lambda, fit$lambda)) {
    return(fit[c("a0", "beta", "df", "dev.ratio")])
  }
  if (!anyNA(position)) {
    return(list(
      a0 = fit$a0[position], beta = fit$beta[, position, drop = FALSE], df = fit$df[position],
      dev.ratio = fit$dev.ratio[position]
    ))
  }
  result <- engine_fit(problem_of(fit), list(lambda = lambda))
  note_non_unique(result)
  list(a0 = result$intercepts, beta = result$slopes, df = result$df, dev.ratio = result$explained)
}

# As lm() does, a formula without an intercept has no row for it; as glmnet does, a matrix has a 0.
coefficient_matrix <- function(fit, models) {
  has_row <- fit$settings$intercept || is.null(fit$blueprint$formula)
  values <- if (has_row) rbind(models$a0, models$beta) else models$beta
  dimnames(values) <- list(c(if (has_row) "(Intercept)", rownames(fit$beta)), penalty_labels(models$df))
  values
}

drop_penalty <- function(values, drop) {
  if (check_flag(drop, "drop") && ncol(values) == 1L) {
    names <- rownames(values)
    dim(values) <- NULL
    names(values) <- names
  }
  values
}

#' Coefficients at any penalty
#'
#' Exact on or off the fitted path: a new penalty is solved for, never interpolated.
#'
#' @param object A result of [ridge_fit()] or [cv_ridge()].
#' @param s A numeric vector of penalties, on the fit's scale. For a `cv_ridge` also `"lambda.min"`
#'   (the default) or `"lambda.1se"`. For a `ridge_path` the default is its whole path.
#' @param ... Must be empty.
#' @param lambda Another name for `s`.
#' @param drop Logical: return a vector where there is one penalty?
#' @return A named vector, or a matrix with columns `s0`, `s1`, ... in the order asked. Without an
#'   intercept, a fit from a formula has no `(Intercept)`, and one from `x` and `y` has a 0 for it.
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp, mtcars)
#' coef(path, s = 5)
#' coef(path, s = c(0, 5, 50))
#' @export
coef.ridge_path <- function(object, s = NULL, ..., lambda = NULL, drop = TRUE) {
  check_no_dots(...)
  fit <- fit_of(object)
  drop_penalty(coefficient_matrix(fit, solve_at(fit, penalties_of(object, s, lambda))), drop)
}
