# The engine reports a failure as a value, which becomes a condition here.

signal_failure <- function(failure, problem) {
  switch(failure$kind,
    non_finite = refuse_cell(problem$data, failure$row, failure$column),
    range = abort(
      "data", "%s is too small or too large beside the rest of the data for doubles. Rescale it.",
      column_label(problem$data %||% problem, failure$column)
    ),
    path_range = abort(
      "data", "On this scale the default penalties are too small or too large for doubles. Rescale the data."
    ),
    df = abort(
      "argument", "`df` must be above %g and at most %g, the rank of the design, not %g.",
      failure$least, failure$most, failure$requested
    ),
    separation = abort(
      "unavailable", "No finite coefficients maximise the likelihood: %s separate the data, above all %s. %s",
      if (failure$lambda == 0) "at `lambda = 0` the predictors" else "the unpenalised predictors",
      quoted((problem$names %||% problem$data$names)[failure$columns]),
      if (failure$lambda == 0) "Use a positive penalty." else "Give them a positive `penalty.factor`."
    ),
    edge = abort(
      "unavailable", paste(
        "At lambda = %g the best fit has a mean on the edge of what this link allows, such as a rate of 0 or a",
        "probability of 1, which this kind of fit cannot reach; see `?ridge_fit`.",
        "Use a larger penalty, or another link."
      ),
      failure$lambda
    ),
    unconverged = if (is.finite(failure$lambda)) {
      abort(
        "unavailable", "The solver could not reach its tolerance at lambda = %g. Use larger penalties.", failure$lambda
      )
    } else {
      abort(
        "unavailable", paste(
          "The null model could not be fitted. Limits that exclude 0 may force extreme predictions,",
          "or the unpenalised columns may be too collinear."
        )
      )
    },
    dependent = abort(
      "needs_rows", paste(
        "These columns are linearly dependent, or nearly so. Read in chunks, this family then needs lambda >= %g.",
        "Use larger penalties, or drop columns."
      ),
      failure$least
    ),
    too_large = abort(
      "unavailable", paste(
        "The data have too many rows and columns to decompose, which this needs.",
        "`method = \"kfold\"`, `coef()` and `predict()` work at any size."
      )
    ),
    too_large_to_tune = abort(
      "unavailable", paste(
        "Tuning `blocks` needs at most %d rows or at most that many columns, each counted for every class but one.",
        "These data have %d. Set the blocks' ratios with `penalty.factor`."
      ),
      failure$most, failure$order
    ),
    asymmetric = abort(
      "argument", "`%s` must be symmetric, but differs from its transpose in row %d, column %d.", problem$label,
      problem$positions[failure$row], problem$positions[failure$column]
    ),
    indefinite = abort(
      "argument", "`%s` must be positive semi-definite, but has a negative eigenvalue, %s.", problem$label,
      if (failure$largest > 0) {
        sprintf("%.3g times its largest", failure$least / failure$largest)
      } else {
        "and no positive one"
      }
    ),
    nothing_to_score = abort(
      "data", paste(
        "No fold can be scored. Each lacks rows that this measure can compare, or its training set lacks",
        "a class or is separated by unpenalised columns. Use fewer folds, or share out the rare outcomes."
      )
    ),
    offset_range = abort(
      "data", "The offset is on the scale of the linear predictor, so its values from %g to %g are too %s.%s",
      min(problem$data$offset), max(problem$data$offset), if (problem$settings$intercept) "far apart" else "large",
      family_of(problem$settings)$offset_hint
    ),
    unreadable = abort("data", "R could not produce the values of a lazily loaded column. Read the data again."),
    needs_rows = refuse_without_rows("An exact answer"),
    memory = abort(
      "memory", "This job needs about %s of memory, which is more than is available.",
      format(structure(failure$bytes, class = "object_size"), units = "auto", standard = "SI"),
      data = failure["bytes"]
    ),
    threads = abort("memory", "Threads could not be started (%s). Lower `threads`.", failure$text),
    abort("internal", "The engine failed (%s). This is a fault in exactridge.", failure$text)
  )
}
