# The only file that calls Rust.

# A problem is list(data, settings, summary), where one of data and summary may be NULL.
engine_fit <- function(problem, penalties, threads = NULL) {
  call_engine(wrap__fit_path, c(engine_problem(problem), penalties), threads, problem)
}

engine_validate <- function(problem, penalties, scheme, threads = NULL) {
  call_engine(wrap__validate_path, c(engine_problem(problem), penalties, scheme), threads, problem)
}

engine_decompose <- function(problem) {
  call_engine(wrap__decompose_design, engine_problem(problem), NULL, problem)
}

engine_predict <- function(x, intercepts, slopes) {
  if (x$nrow == 0L) {
    return(matrix(0, 0L, length(intercepts)))
  }
  call_engine(wrap__predict_rows, list(x = x, intercepts = intercepts, slopes = slopes))
}

# ((x - centre) %*% directions)^2 %*% weights, a block of rows at a time.
engine_quadratic_forms <- function(x, centre, directions, weights) {
  if (x$nrow == 0L) {
    return(matrix(0, 0L, ncol(weights)))
  }
  arguments <- list(x = x, centre = centre, directions = directions, weights = weights)
  call_engine(wrap__quadratic_forms, arguments)
}

engine_problem <- function(problem) {
  data <- problem$data
  settings <- problem$settings
  y <- if (is.null(data$offset)) data$y else data$y - data$offset
  list(
    x = data$x,
    y = if (!is.null(y)) new_columns(list(y), data$x$nrow),
    weights = data$weights,
    summary = problem$summary,
    stands_alone = problem$stands_alone,
    intercept = settings$intercept,
    standardize = settings$standardize,
    penalty_factors = settings$penalty.factor * penalty_factor_gain(settings),
    scale = settings$scale,
    route = problem$route %||% getOption("exactridge.route", "automatic")
  )
}

call_engine <- function(routine, arguments, threads = NULL, problem = NULL) {
  watcher <- new_watcher()
  on.exit(watcher$close())
  result <- .Call(routine, c(arguments, threads = thread_count(threads), tick = watcher$tick))
  if (is.null(result$failure)) {
    return(result$value)
  }
  if (result$failure$kind == "cancelled") watcher$resignal()
  signal_failure(result$failure, problem)
}

signal_failure <- function(failure, problem) {
  switch(failure$kind,
    non_finite = refuse_cell(problem$data, failure$row, failure$column),
    range = abort(
      "data", "%s is too small or too large beside the rest of the data for doubles. Rescale it.",
      column_label(problem$data, failure$column)
    ),
    df = abort(
      "argument", "`df` must be above %g and at most %g, the rank of the design, not %g.",
      failure$least, failure$most, failure$requested
    ),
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

available_cores <- local({
  cores <- NULL
  function() cores <<- cores %||% .Call(wrap__available_cores)
})

`%||%` <- function(value, default) if (is.null(value)) default else value
