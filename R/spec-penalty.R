# The penalty's part of a specification:
#   path     `lambda`, or `df`, or else the `nlambda` and `min_ratio` of the default path
#   scale    "textbook" or "glmnet"
#   factors  `penalty.factor`, with its names
penalty_spec <- function(lambda, df, nlambda, min_ratio, factors, alpha, scale, has_scale) {
  # Any `alpha` marks a call that was written for glmnet.
  default_scale <- if (is.null(check_alpha(alpha))) "textbook" else "glmnet"
  list(
    path = check_path(lambda, df, nlambda, min_ratio),
    scale = if (has_scale) check_choice(scale, "lambda.scale", c("textbook", "glmnet")) else default_scale,
    factors = if (!is.null(factors)) {
      stats::setNames(check_numbers(factors, "penalty.factor", least = 0, finite = FALSE), names(factors))
    }
  )
}

# The default of `nlambda`, and a limit that only a mistake would reach.
default_nlambda <- 100L
max_nlambda <- 100000L

check_path <- function(lambda, df, nlambda, min_ratio) {
  if (!is.null(lambda) && !is.null(df)) abort("argument", "Give `lambda` or `df`, not both.")
  path <- list(
    lambda = if (!is.null(lambda)) check_sorted(lambda, "lambda", decreasing = TRUE),
    df = if (!is.null(df)) check_sorted(df, "df", decreasing = FALSE),
    nlambda = check_count(nlambda, "nlambda", most = max_nlambda),
    min_ratio = if (!is.null(min_ratio)) check_fraction(min_ratio, "lambda.min.ratio")
  )
  given <- length(lambda) + length(df)
  if (given > 0L && (!is.null(min_ratio) || !path$nlambda %in% c(default_nlambda, given))) {
    warn(
      "`%s` shapes the default path, so it has no effect beside `%s`.",
      if (is.null(min_ratio)) "nlambda" else "lambda.min.ratio", if (is.null(df)) "lambda" else "df"
    )
  }
  path
}

check_sorted <- function(values, name, decreasing) {
  values <- check_numbers(values, name, least = 0)
  if (length(values) == 1L) values else sort(values, decreasing)
}

check_alpha <- function(alpha) {
  if (!is.null(alpha) && !(is_number(alpha) && alpha == 0)) {
    abort(
      "argument", "`alpha` must be 0, for ridge, not %s. The glmnet package fits the lasso and the elastic net.",
      describe(alpha)
    )
  }
  alpha
}
