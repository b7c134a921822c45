# A likelihood's offset. The solver starts from a linear predictor of zero, so where an intercept can
# take it up, the offset's level is taken out beforehand and out of the intercept afterwards.

# The range of an offset, on the log scale, that the solver can make up for.
largest_offset <- 100

centre_offset <- function(likelihood, problem) {
  if (is.null(problem$data$offset) || likelihood$name == "cox") {
    return(likelihood)
  }
  is_count <- likelihood$name == "poisson"
  if (problem$settings$intercept) {
    # The largest counts outweigh the rest.
    levels <- apply(likelihood$offset, 2L, if (is_count) max else stats::median)
    likelihood$offset <- likelihood$offset - rep(levels, each = nrow(likelihood$offset))
    # The classes' intercepts sum to zero.
    likelihood$levels <- if (length(levels) > 1L) levels - mean(levels) else levels
  }
  matters <- if (is_count) likelihood$offset > 0 | likelihood$y > 0 else TRUE
  if (max(abs(likelihood$offset[matters])) > largest_offset) {
    abort(
      "data", "The offset is on the scale of the linear predictor, so its values from %g to %g are too %s.%s",
      min(problem$data$offset), max(problem$data$offset), if (problem$settings$intercept) "far apart" else "large",
      if (is_count) " Give an exposure as its `log()`." else ""
    )
  }
  likelihood
}

# `values` run through the outputs, `each` at a time.
less_offset_level <- function(values, likelihood, each) {
  if (is.null(likelihood$levels)) values else values - rep(likelihood$levels, each = each)
}
