# A problem is what the engine solves:
#   data           a design's rows, or NULL
#   summary        the summary of those rows, or NULL; one of the two must be present
#   source         for a likelihood in chunks, what reads them; `data` are then a sample
#   settings       as a fit saves them; see docs/saved-format.md
#   names          the predictors' names, for error messages
#   discards_rows  whether the fit will lack its rows, so that its summary alone must serve for new penalties
new_problem <- function(spec, design) {
  family <- design$family
  scale <- spec$penalty$scale
  factors <- design$factors
  settings <- c(list(family = family$name), family$parameters, list(
    standardize = spec$standardize,
    intercept = design$intercept && family$has_intercept,
    penalty.factor = factors,
    unscaled = design$unscaled,
    alpha = spec$penalty$alpha,
    limits = match_limits(spec$penalty$limits, design, factors),
    lambda.scale = scale,
    glmnet_scale = family$glmnet_scale,
    scale = if (scale == "glmnet") family$glmnet_scale else "textbook"
  ))
  is_chunked <- !is.null(design$summary)
  list(
    data = if (!is_chunked || !is.null(design$source)) design$data, source = design$source, settings = settings,
    summary = design$summary, names = design$data$names, discards_rows = is_chunked || !spec$keeps_data
  )
}

problem_of <- function(fit) fit[c("data", "settings", "summary")]

# The engine takes penalties as degrees of freedom only for least squares.
requested_penalties <- function(path, problem, threads) {
  if (is.null(path$df) || family_of(problem$settings)$is_least_squares) {
    return(path)
  }
  list(lambda = penalties_for_df(problem, path$df, threads))
}
