# From chunks of rows to a summary of each fold.

summarise_chunk <- function(pipeline, chunk, before) visit_rows(pipeline, chunk, before, summarise_rows)

# Codes a chunk's usable rows, and calls task(pipeline, data, folds, before) on them.
visit_rows <- function(pipeline, chunk, before, task) {
  visit <- function(...) {
    kept <- prepare_chunk(pipeline, chunk, ...)
    if (length(kept$row_names) == 0L) {
      return(row_counts(kept))
    }
    data <- chunk_data(pipeline, kept, before)
    folds <- chunk_folds(pipeline, kept, before)
    c(row_counts(kept), list(sizes = folds$sizes), task(pipeline, data, folds, before))
  }
  # Where the engine reads every value, a chunk is searched for missing ones only after the engine finds one.
  reads_all <- pipeline$is_least_squares && is.null(pipeline$extras$weights) && all(used_variables(pipeline$terms)[-1L])
  found <- function(error) NULL
  unchecked <- if (reads_all) {
    tryCatch(visit(skips_doubles = TRUE), exactridge_error_data = found, exactridge_error_argument = found)
  }
  unchecked %||% visit()
}

chunk_data <- function(pipeline, kept, before) {
  rows <- length(kept$row_names)
  weights <- kept$extras$weights
  if (NCOL(weights) > 1L) refuse("weights", "a vector", weights)
  offset <- add_offsets(c(kept$variables[attr(pipeline$terms, "offset")], kept$extras["offset"]))
  data <- code_columns(pipeline$blueprint, kept$variables, list(), rows)
  data$row_names <- row_numbers(kept, before)
  data$y <- kept$variables[[1L]]
  check_offset_shape(offset, if (NCOL(data$y) > 1L && pipeline$is_least_squares) seq_len(ncol(data$y)), "offset")
  data$offset <- drop(check_offset(check_row_values(offset, "offset", data$row_names)))
  data$weights <- if (!is.null(weights)) as.double(check_row_values(weights, "weights", data$row_names, least = 0))
  if (pipeline$is_least_squares) data else read_chunk_response(pipeline, data, names(kept$variables)[1L])
}

summarise_rows <- function(pipeline, data, folds, before) {
  has_weight <- tabulate(folds$numbers[positive_rows(data)], length(folds$labels)) > 0L
  summaries <- if (any(has_weight)) engine_summarise(data, folds$numbers, pipeline$threads) else list()
  names(summaries) <- folds$labels[has_weight]
  c(
    list(summaries = summaries, folds = folds$labels, log_weights = sum_log_weights(data$weights)),
    if (!pipeline$is_least_squares) {
      sample <- if (any(has_weight)) sample_chunk(pipeline, data, folds, summaries, before)
      list(sample = sample, checksum = checksum_chunk(pipeline, data, folds))
    }
  )
}

# The kept rows' positions in the whole data.
row_numbers <- function(kept, before) (before$rows %||% 0) + kept$row_names

check_row_values <- function(values, name, rows, least = -Inf) {
  if (!is.null(values) && !is.numeric(values)) refuse(name, "a numeric vector", values)
  is_bad <- !is.finite(values) | values < least
  if (any(is_bad)) refuse_row(name, if (least == 0) "finite and not negative" else "finite", values, is_bad, rows)
  values
}

refuse_row <- function(name, rule, values, is_bad, rows) {
  first <- which(is_bad)[1L]
  row <- rows[(first - 1L) %% length(rows) + 1L]
  abort("argument", "`%s` must be %s, but row %.0f is %s.", name, rule, row, format(values[[first]]))
}

merge_fold_summaries <- function(summaries, pipeline) {
  by_fold <- split(summaries, factor(names(summaries), unique(names(summaries))))
  engine_merge(by_fold, pipeline$predictors, pipeline$threads)
}
