# From a method's `s` to penalties, and from penalties to coefficients.

either_name <- function(s, lambda) {
  if (!is.null(s) && !is.null(lambda)) abort("argument", "Give `s` or `lambda`, not both.")
  s %||% lambda
}

penalties_of <- function(object, s, lambda = NULL) {
  name <- if (is.null(lambda)) "s" else "lambda"
  s <- either_name(s, lambda)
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

# a0, beta, df and dev.ratio at any penalties. Those off the path are solved for, never interpolated.
# With several outputs, a0 and the columns of beta run through them for each penalty in turn.
solve_at <- function(fit, lambda) {
  if (!is.null(attr(lambda, "is_per_response"))) {
    return(solve_per_response(fit, as.vector(lambda)))
  }
  position <- match(lambda, fit$lambda)
  if (anyNA(position) || is.null(fit$beta)) {
    solved <- sort(unique(lambda), decreasing = TRUE)
    result <- engine_fit(problem_of(fit), list(lambda = solved))
    note_non_unique(result, problem_of(fit))
    df <- replace(result$df, is.nan(result$df), NA)
    models <- list(a0 = result$intercepts, beta = result$slopes, df = df, dev.ratio = result$explained)
    return(pick_models(models, match(lambda, solved)))
  }
  models <- fit[c("a0", "beta", "df", "dev.ratio")]
  if (is.null(fit$outputs)) {
    return(pick_models(models, position))
  }
  slopes <- lapply(fit$beta, function(slopes) slopes[, position, drop = FALSE])
  beta <- matrix(do.call(rbind, slopes), length(fit$predictors))
  list(a0 = as.vector(fit$a0[, position]), beta = beta, df = fit$df[position], dev.ratio = fit$dev.ratio[position])
}

# Effective degrees of freedom. A long path goes without those that are expensive, but one model can afford
# them: from its decomposition, or else from a fit of that penalty alone.
df_at <- function(fit, lambda) {
  df <- solve_at(fit, lambda)$df
  if (is.null(fit[["data"]]) || count_models(lambda) < length(lambda)) {
    return(df)
  }
  for (k in which(is.na(df))) {
    model <- if (has_inference(fit)) model_at(fit, lambda[k]) else engine_fit(problem_of(fit), list(lambda = lambda[k]))
    if (is.na(model$df)) break
    df[k] <- model$df
  }
  df
}

required_df <- function(fit, lambda) {
  df <- df_at(fit, lambda)
  if (anyNA(df)) {
    rows_of(fit, "Finding these degrees of freedom")
    refuse_large_df()
  }
  df
}

refuse_large_df <- function() abort("unavailable", "This model is too large to have its degrees of freedom computed.")

pick_models <- function(models, position) {
  if (identical(position, seq_along(models$df))) {
    return(models)
  }
  each <- length(models$a0) / length(models$df)
  columns <- rep((position - 1L) * each, each = each) + seq_len(each)
  list(
    a0 = models$a0[columns], beta = models$beta[, columns, drop = FALSE], df = models$df[position],
    dev.ratio = models$dev.ratio[position]
  )
}

# Each response at its own penalty, a few penalties at a time.
solve_per_response <- function(fit, lambda) {
  count <- length(lambda)
  models <- list(a0 = numeric(count), beta = matrix(0, length(fit$predictors), count), df = NA, dev.ratio = NA)
  distinct <- unique(lambda)
  for (batch in split(distinct, ceiling(seq_along(distinct) * length(models$beta) / 1e7))) {
    responses <- which(lambda %in% batch)
    columns <- (match(lambda[responses], batch) - 1L) * count + responses
    solved <- solve_at(fit, batch)
    models$a0[responses] <- solved$a0[columns]
    models$beta[, responses] <- solved$beta[, columns]
  }
  models
}

# Names a matrix whose columns are those of solve_at(). Several outputs become a middle dimension.
by_model <- function(values, fit, row_names) {
  each <- max(length(fit$outputs), 1L)
  labels <- penalty_labels(seq_len(ncol(values) / each))
  if (!is.null(fit$outputs)) dim(values) <- c(nrow(values), each, length(labels))
  dimnames(values) <- c(list(row_names), if (!is.null(fit$outputs)) list(fit$outputs), list(labels))
  values
}

# As lm() does, a formula without an intercept has no row for it; as glmnet does, a matrix has a 0.
coefficient_array <- function(fit, models) {
  has_row <- fit$settings$intercept || (is.null(fit$blueprint$formula) && fit$settings$family != "cox")
  values <- if (has_row) rbind(models$a0, models$beta) else models$beta
  by_model(values, fit, c(if (has_row) "(Intercept)", fit$predictors))
}

# Drops the last dimension, that of the penalties, where there is one penalty.
drop_penalty <- function(values, drop) {
  extent <- dim(values)
  if (!check_flag(drop, "drop") || extent[length(extent)] != 1L) {
    return(values)
  }
  names <- dimnames(values)
  if (length(extent) == 3L) {
    return(array(values, extent[1:2], names[1:2]))
  }
  dim(values) <- NULL
  names(values) <- names[[1L]]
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
#'   Several responses or classes give a matrix of coefficients by responses at one penalty, and an
#'   array with the penalties last at several.
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp, mtcars)
#' coef(path, s = 5)
#' coef(path, s = c(0, 5, 50))
#' @export
coef.ridge_path <- function(object, s = NULL, ..., lambda = NULL, drop = TRUE) {
  check_no_dots(...)
  fit <- fit_of(object)
  drop_penalty(coefficient_array(fit, solve_at(fit, penalties_of(object, s, lambda))), drop)
}
