# A likelihood's offset. The solver starts from a linear predictor of zero, so where there is an intercept,
# the offset is centred before the fit, and the intercept is corrected afterwards.

# The range of an offset, on the log scale, that the solver can compensate for.
max_offset <- 100

# `level` finds the level of one output's offset, and `matters` picks the centred values that must be within range.
centre_offset <- function(likelihood, problem, level = stats::median, matters = \(offset) TRUE, hint = "") {
  if (is.null(problem$data$offset)) {
    return(likelihood)
  }
  if (problem$settings$intercept) {
    levels <- apply(likelihood$offset, 2L, level)
    likelihood$offset <- likelihood$offset - rep(levels, each = nrow(likelihood$offset))
    # The classes' intercepts sum to zero.
    likelihood$levels <- if (length(levels) > 1L) levels - mean(levels) else levels
  }
  if (max(abs(likelihood$offset[matters(likelihood$offset)])) > max_offset) {
    abort(
      "data", "The offset is on the scale of the linear predictor, so its values from %g to %g are too %s.%s",
      min(problem$data$offset), max(problem$data$offset), if (problem$settings$intercept) "far apart" else "large", hint
    )
  }
  likelihood
}

# `values` run through the outputs, `each` at a time.
less_offset_level <- function(values, likelihood, each) {
  if (is.null(likelihood$levels)) values else values - rep(likelihood$levels, each = each)
}
