# From a method's `s` to penalties.

s_or_lambda <- function(s, lambda) {
  if (!is.null(s) && !is.null(lambda)) abort("argument", "Give `s` or `lambda`, not both.")
  s %||% lambda
}

penalties_of <- function(object, s, lambda = NULL) {
  name <- if (is.null(lambda)) "s" else "lambda"
  s <- s_or_lambda(s, lambda)
  if (!inherits(object, "cv_ridge")) {
    return(if (is.null(s)) fit_of(object)$lambda else check_numbers(s, name, least = 0))
  }
  if (is.numeric(s)) {
    return(check_numbers(s, name, least = 0))
  }
  choice <- check_choice(s %||% "lambda.min", name, c("lambda.min", "lambda.1se"))
  if (anyNA(object[[choice]])) {
    cause <- if (object$method == "kfold") "This measure of one split" else sprintf("`method = \"%s\"`", object$method)
    abort("unavailable", "%s has no standard error, and so no `lambda.1se`.", cause)
  }
  if (is.matrix(object$cvm)) structure(unname(object[[choice]]), is_per_response = TRUE) else object[[choice]]
}

# For methods that describe a single model.
penalty_of <- function(object, s, lambda = NULL) {
  penalties <- penalties_of(object, s, lambda)
  if (count_models(penalties) > 1L) {
    abort("argument", "This describes one model, so `s` must be one penalty, not %d.", length(penalties))
  }
  penalties
}

count_models <- function(lambda) if (is.null(attr(lambda, "is_per_response"))) length(lambda) else 1L
