# The penalty's part of a specification:
#   path     `lambda`, or `df`, or else the `nlambda` and `min_ratio` of the default path; and `dfmax`
#   scale    "textbook" or "glmnet"
#   alpha    one number, or for cv_ridge() several
#   factors  `penalty.factor`, with its names; `exclude`; and `limits`, a list of both bounds if any is finite

penalty_spec <- function(lambda, df, nlambda, min_ratio, factors, alpha, scale, has_scale, lower, upper, exclude,
                         dfmax) {
  # Any `alpha` marks a call that was written for glmnet.
  default_scale <- if (is.null(alpha)) "textbook" else "glmnet"
  penalty <- list(
    path = c(check_path(lambda, df, nlambda, min_ratio), dfmax = if (!is.null(dfmax)) check_count(dfmax, "dfmax", 0L)),
    scale = if (has_scale) check_choice(scale, "lambda.scale", c("textbook", "glmnet")) else default_scale,
    alpha = if (is.null(alpha)) 0 else check_alpha(alpha),
    factors = if (!is.null(factors)) check_named_numbers(factors, "penalty.factor", least = 0),
    exclude = exclude,
    limits = if (!identical(c(lower, upper), c(-Inf, Inf))) check_limits(lower, upper)
  )
  if (!is.null(df) && !is_ridge(penalty)) {
    abort("argument", "`df` is for ridge without bounds. Give `lambda`, or end the path with `dfmax`.")
  }
  if (!is.null(dfmax) && any(penalty$alpha == 0) && is.null(penalty$limits)) {
    abort("argument", "`dfmax` counts non-zero slopes, and ridge sets none to zero. Give `alpha` above 0, or use `df`.")
  }
  penalty
}

check_named_numbers <- function(values, name, least = -Inf) {
  stats::setNames(check_numbers(values, name, least, finite = FALSE), names(values))
}

check_limits <- function(lower, upper) {
  limits <- list(lower = check_named_numbers(lower, "lower.limits"), upper = check_named_numbers(upper, "upper.limits"))
  if (any(limits$lower > -Inf) || any(limits$upper < Inf)) limits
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
  alpha <- check_numbers(alpha, "alpha")
  if (any(alpha < 0 | alpha > 1)) refuse("alpha", "between 0 and 1", alpha[alpha < 0 | alpha > 1][1L])
  unique(alpha)
}
