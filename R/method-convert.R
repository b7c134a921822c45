#' Convert penalties between scales
#'
#' * `"textbook"`: the penalty of [ridge_fit()] and `MASS::lm.ridge()`. With `standardize = FALSE`
#'   it is also scikit-learn's `alpha`.
#' * `"glmnet"`: for a gaussian fit, the textbook penalty times the response's standard deviation, divided by
#'   the total weight. For the lasso and the other families, the textbook penalty divided by the total weight.
#'   A gaussian elastic net has no single conversion.
#' * `"k"`: the textbook penalty divided by `n` (the total weight), as in `ridge::linearRidge()`, lmridge and
#'   SAS.
#' * `"df"`: effective degrees of freedom, without the intercept.
#'
#' @param fit A result of [ridge_fit()] or [cv_ridge()]: a conversion depends on the data.
#' @param lambda A numeric vector of penalties. The default is the fit's own.
#' @param from,to One of the four scales. `from` defaults to the fit's.
#' @return A numeric vector.
#' @examples
#' fit <- ridge_fit(mpg ~ wt + hp + disp, mtcars)
#' ridge_convert(fit, 5, to = "glmnet")
#' ridge_convert(fit, c(1, 2), from = "df", to = "textbook")
#' @export
ridge_convert <- function(fit, lambda = NULL, from = NULL, to = "textbook") {
  fit <- working_fit(fit_of(fit))
  scales <- c("textbook", "glmnet", "k", "df")
  if (is.null(lambda) && !is.null(from)) abort("argument", "`from` needs the `lambda` that it describes.")
  from <- check_choice(from %||% fit$lambda.scale, "from", scales)
  to <- check_choice(to, "to", scales)
  lambda <- check_numbers(lambda %||% fit$lambda, "lambda", least = 0)
  if (from == to) {
    return(lambda)
  }
  if (from == "df") check_is_ridge(fit, "`from = \"df\"`")
  own <- if (from == "df" && !family_of(fit$settings)$is_least_squares) {
    penalties_for_df(problem_of(fit), lambda)
  } else if (from == "df") {
    engine_fit(problem_of(fit), list(df = lambda))$lambda
  } else {
    rescale(lambda, fit, from, fit$lambda.scale)
  }
  if (to == "df") required_df(fit, own) else rescale(own, fit, fit$lambda.scale, to)
}

rescale <- function(lambda, fit, from, to) {
  if (from == to) lambda else lambda * textbook_per_unit(fit, from) / textbook_per_unit(fit, to)
}

textbook_per_unit <- function(fit, scale) {
  moments <- moments_of(fit)
  settings <- fit$settings
  if (scale != "glmnet") {
    return(if (scale == "k") moments$weight else 1)
  }
  if (settings$standardize && !centres_columns(settings)) {
    abort(
      "unavailable",
      "Without an intercept glmnet scales the columns differently, so no penalty converts. Refit with `lambda.scale`."
    )
  }
  scale <- if (settings$alpha == 0) settings$glmnet_scale else "per_weight"
  if (scale != settings$glmnet_scale && settings$alpha < 1) {
    abort("unavailable", "glmnet scales the two terms of a gaussian elastic net differently, so no penalty converts.")
  }
  engine_textbook_per_lambda(fit$summary, scale, settings$intercept) * penalty_factor_multiplier(settings, "glmnet")
}
