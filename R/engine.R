# The only file that calls Rust.

# A problem is list(data, settings, summary), where one of data and summary may be NULL.
engine_fit <- function(problem, penalties, threads = NULL) {
  arguments <- c(engine_problem(problem), penalties)
  columns <- length(arguments$penalty_factors) + NCOL(problem$data$y)
  count <- max(length(penalties$lambda), length(penalties$df), penalties$nlambda)
  is_direct <- is.null(arguments$likelihood) && !is.null(arguments$x)
  work <- if (is_direct) as.double(columns)^2 * (arguments$x$nrow + count) else Inf
  call_engine(\(input) .Call(wrap__fit_path, input), arguments, threads, problem, work)
}

engine_validate <- function(problem, penalties, scheme, threads = NULL) {
  arguments <- c(engine_problem(problem), penalties, scheme)
  call_engine(\(input) .Call(wrap__validate_path, input), arguments, threads, problem)
}

# Of least squares; or of a likelihood near `eta`, the linear predictors of the rows of positive weight.
engine_decompose <- function(problem, eta = NULL) {
  arguments <- c(engine_problem(problem), list(eta = eta))
  call_engine(\(input) .Call(wrap__decompose_design, input), arguments, NULL, problem)
}

# A decomposition's df, df_residual, rss and variance at one penalty.
engine_shrinkage <- function(parts, lambda) {
  arguments <- c(parts[c("values", "coordinates", "residual_norms", "max_rank")], list(lambda = lambda))
  call_engine(\(input) .Call(wrap__shrinkage_at, input), arguments, work = 0)
}

engine_textbook_per_lambda <- function(summary, scale, intercept) {
  arguments <- list(summary = summary, scale = scale, intercept = intercept)
  call_engine(\(input) .Call(wrap__textbook_per_lambda, input), arguments, work = 0)
}

engine_direct_order <- function() .Call(wrap__direct_order)

engine_predict <- function(x, intercepts, slopes, threads = NULL) {
  if (x$nrow == 0L) {
    return(matrix(0, 0L, length(intercepts)))
  }
  arguments <- list(x = x, intercepts = intercepts, slopes = slopes)
  # Memory, not arithmetic, sets this product's pace.
  work <- 8 * x$nrow * length(slopes)
  call_engine(\(input) .Call(wrap__predict_rows, input), arguments, threads, work = work)
}

# ((x - centre) %*% directions)^2 %*% weights, a block of rows at a time.
engine_quadratic_forms <- function(x, centre, directions, weights) {
  if (x$nrow == 0L) {
    return(matrix(0, 0L, ncol(weights)))
  }
  arguments <- list(x = x, centre = centre, directions = directions, weights = weights)
  call_engine(\(input) .Call(wrap__quadratic_forms, input), arguments)
}

engine_loss <- function(problem, weights, eta) {
  arguments <- list(likelihood = engine_likelihood(problem), weights = weights, eta = eta)
  call_engine(\(input) .Call(wrap__loss_at, input), arguments, work = 0)
}

# A summary for each fold of a chunk that has weight.
engine_summarise <- function(data, labels, threads) {
  arguments <- list(x = data$x, y = response_columns(data), weights = data$weights, labels = labels)
  call_engine(\(input) .Call(wrap__summarise_chunk, input), arguments, threads, list(data = data))
}

# One summary for each list of summaries.
engine_merge <- function(groups, predictors, threads) {
  arguments <- list(groups = groups, predictors = predictors)
  stats::setNames(call_engine(\(input) .Call(wrap__merge_summaries, input), arguments, threads), names(groups))
}

engine_draw_folds <- function(rows, seed, nfolds) {
  call_engine(\(input) .Call(wrap__draw_folds, input), list(rows = rows, seed = seed, nfolds = nfolds))
}

engine_hash_folds <- function(labels, seed, nfolds) {
  call_engine(\(input) .Call(wrap__hash_folds, input), list(labels = labels, seed = seed, nfolds = nfolds))
}

response_columns <- function(data) {
  new_columns(list(if (is.null(data$offset)) data$y else data$y - data$offset), data$x$nrow)
}

# The response and offset of the rows of positive weight.
engine_likelihood <- function(problem) {
  data <- problem$data %||% refuse_without_rows("A penalty off the path")
  offset <- matrix(as.double(data$offset %||% 0), data$x$nrow, max(length(data$outputs), 1L))
  parts <- list(y = as.matrix(data$y), offset = offset)
  if (!is.null(data$weights)) parts <- lapply(parts, function(part) part[data$weights > 0, , drop = FALSE])
  c(parts, name = problem$settings$family, ties = problem$settings$ties)
}

engine_problem <- function(problem) {
  data <- problem$data
  settings <- problem$settings
  likelihood <- if (!is_least_squares(settings)) engine_likelihood(problem)
  list(
    likelihood = likelihood,
    x = data$x,
    y = if (!is.null(data) && is.null(likelihood)) response_columns(data),
    weights = data$weights,
    summary = if (is.null(likelihood)) problem$summary,
    discards_rows = problem$stands_alone,
    intercept = settings$intercept,
    standardize = settings$standardize,
    penalty_factors = settings$penalty.factor * penalty_factor_gain(settings),
    scale = settings$scale,
    route = getOption("exactridge.route", "automatic")
  )
}

# Up to so many multiplications, waking other threads costs more than they save.
brief_work <- 3e6

call_engine <- function(routine, arguments, threads = NULL, problem = NULL, work = Inf) {
  if (work > brief_work || !is.null(threads)) {
    watcher <- new_watcher()
    on.exit(watcher$close())
    arguments <- c(arguments, threads = thread_count(threads), tick = watcher$tick)
  }
  result <- routine(arguments)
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
      "unavailable", "No finite coefficients maximise the likelihood: %s separate the data. %s",
      if (failure$lambda == 0) "at `lambda = 0` the predictors" else "the unpenalised predictors",
      if (failure$lambda == 0) "Use a positive penalty." else "Give them a positive `penalty.factor`."
    ),
    unconverged = abort(
      "unavailable", "The solver could not reach its tolerance at lambda = %g. Use larger penalties.", failure$lambda
    ),
    too_large = abort(
      "unavailable", paste(
        "The data have too many rows and columns to decompose, which this needs.",
        "`method = \"kfold\"`, `coef()` and `predict()` work at any size."
      )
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
      if (problem$settings$family == "poisson") " Give an exposure as its `log()`." else ""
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

available_cores <- local({
  cores <- NULL
  function() cores <<- cores %||% .Call(wrap__available_cores)
})

`%||%` <- function(value, default) if (is.null(value)) default else value
