# The only file that calls Rust. R/engine-problem.R describes a `problem`.

engine_fit <- function(problem, penalties, threads = NULL) {
  arguments <- c(engine_problem(problem), penalties)
  # Without a penalty or bounds, tall data are best left to ridge's solvers, which bear any collinearity.
  is_tall <- (problem$summary$count %||% problem$data$x$nrow) > length(arguments$penalty_factors)
  if (identical(penalties$lambda, 0) && is.null(arguments$limits) && is_tall) arguments$alpha <- 0
  columns <- length(arguments$penalty_factors) + NCOL(problem$data$y)
  count <- max(length(penalties$lambda), length(penalties$df), penalties$nlambda)
  is_direct <- is.null(arguments$likelihood) && !is.null(arguments$x) && is_ridge(problem$settings)
  work <- if (is_direct) as.double(columns)^2 * (arguments$x$nrow + count) else Inf
  call_engine(\(input) .Call(wrap__fit_path, input), arguments, threads, problem, work)
}

# A list of results, one for each `alpha`.
engine_validate <- function(problem, penalties, scheme, threads = NULL) {
  arguments <- c(engine_problem(problem), penalties, scheme)
  call_engine(\(input) .Call(wrap__validate_path, input), arguments, threads, problem)
}

engine_tune_blocks <- function(problem, penalties, scheme, blocks, threads) {
  arguments <- c(
    engine_problem(problem), penalties, scheme, list(blocks = blocks$of, block_count = length(blocks$names))
  )
  call_engine(\(input) .Call(wrap__tune_blocks, input), arguments, threads, problem)
}

# `owner` has the matrix's `label`, and the `positions` of its rows in the user's matrix, for errors.
engine_eigenspaces <- function(matrix, owner) {
  call_engine(\(input) .Call(wrap__eigenspaces, input), list(matrix = matrix), NULL, owner)
}

engine_kernel_root <- function(matrix, owner) {
  call_engine(\(input) .Call(wrap__kernel_root, input), list(matrix = matrix), NULL, owner)
}

engine_kernel_features <- function(root, matrix) {
  call_engine(\(input) .Call(wrap__kernel_features, input), c(root[c("features", "pivots")], list(matrix = matrix)))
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

# A product that waits on memory takes about so many times as long for each multiplication.
memory_bound_cost <- 8

engine_predict <- function(x, intercepts, slopes, threads = NULL) {
  if (x$nrow == 0L) {
    return(matrix(0, 0L, length(intercepts)))
  }
  arguments <- list(x = x, intercepts = intercepts, slopes = slopes)
  work <- memory_bound_cost * x$nrow * length(slopes)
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

# `y` and `link` have a row for each row, and `mean` is the typical response.
engine_deviances <- function(family, y, link, mean) {
  likelihood <- c(list(y = y, offset = 0 * link), family$for_engine(mean))
  call_engine(\(input) .Call(wrap__row_deviances, input), list(likelihood = likelihood, eta = link))
}

# At each event time, for a linear predictor of zero. It has gradients for the leading columns that have `centres`.
engine_baseline <- function(problem, eta, centres) {
  data <- problem$data
  arguments <- list(
    likelihood = engine_likelihood(problem), x = data$x, weights = data$weights, eta = eta, centres = centres
  )
  call_engine(\(input) .Call(wrap__baseline_hazard, input), arguments)
}

engine_class_covariance <- function(problem, eta, lambda, type) {
  arguments <- c(engine_problem(problem), list(eta = eta, lambda = lambda, is_sampling = type == "sampling"))
  call_engine(\(input) .Call(wrap__class_covariance, input), arguments, NULL, problem)
}

# A summary for each fold that has weight: of a given `form`, in one pass, or else a factor.
engine_summarise <- function(data, labels, threads, form = NULL) {
  arguments <- list(x = data$x, y = response_columns(data), weights = data$weights, labels = labels, form = form)
  call_engine(\(input) .Call(wrap__summarise_chunk, input), arguments, threads, list(data = data))
}

# A chunk's part of the sums that the engine has asked for.
engine_sums <- function(data, labels, pipeline) {
  likelihood <- list(y = data$y, offset = data$offset %||% numeric(data$x$nrow))
  arguments <- list(
    likelihood = c(likelihood, family_of(pipeline$family)$for_engine(pipeline$mean)), x = data$x,
    weights = data$weights, labels = labels, query = pipeline$query, measure = pipeline$measure
  )
  call_engine(\(input) .Call(wrap__sum_chunk, input), arguments, pipeline$threads)
}

engine_checksum <- function(x, threads) call_engine(\(input) .Call(wrap__checksum_rows, input), list(x = x), threads)

# One summary for each list of summaries.
engine_merge <- function(groups, predictors, threads) {
  arguments <- list(groups = groups, predictors = predictors)
  stats::setNames(call_engine(\(input) .Call(wrap__merge_summaries, input), arguments, threads), names(groups))
}

# NULL if a split has a row that does not exist; see group_splits().
engine_group_rows <- function(splits, rows) {
  call_engine(\(input) .Call(wrap__group_split_rows, input), list(splits = splits, rows = rows))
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
  c(parts, family_of(problem$settings)$for_engine(mean_response(data)))
}

engine_problem <- function(problem) {
  data <- problem$data
  settings <- problem$settings
  likelihood <- if (!family_of(settings)$is_least_squares) engine_likelihood(problem)
  list(
    likelihood = likelihood,
    x = data$x,
    y = if (!is.null(data) && is.null(likelihood)) response_columns(data),
    weights = data$weights,
    summary = if (is.null(likelihood) || !is.null(problem$source)) problem$summary,
    source = problem$source,
    discards_rows = problem$discards_rows,
    intercept = settings$intercept,
    standardize = settings$standardize,
    unscaled = settings$unscaled,
    dispersion = family_of(settings)$reml_dispersion,
    penalty_factors = settings$penalty.factor * penalty_factor_multiplier(settings),
    alpha = settings$alpha,
    limits = settings$limits,
    grouped = family_of(settings)$is_grouped,
    scale = settings$scale,
    route = getOption("exactridge.route", "automatic")
  )
}

# Up to so many multiplications, waking other threads costs more than they save.
max_serial_work <- 3e6

call_engine <- function(routine, arguments, threads = NULL, problem = NULL, work = Inf) {
  if (work > max_serial_work || !is.null(threads)) {
    monitor <- new_progress_monitor()
    on.exit(monitor$close())
    arguments <- c(arguments, threads = thread_count(threads), tick = monitor$tick)
    if (!is.null(arguments$source)) arguments$source$read <- monitor$guarded(arguments$source$read)
  }
  # Interrupts and time limits must wait for tick(), which alone can catch them and signal them again.
  result <- if (is.null(arguments$tick)) routine(arguments) else suspendInterrupts(routine(arguments))
  if (is.null(result$failure)) {
    return(result$value)
  }
  if (result$failure$kind == "cancelled") monitor$resignal()
  signal_failure(result$failure, problem)
}

available_cores <- local({
  cores <- NULL
  function() cores <<- cores %||% .Call(wrap__available_cores)
})
