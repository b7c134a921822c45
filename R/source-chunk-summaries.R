# From chunks of rows to a summary of each fold.

summarise_chunk <- function(pipeline, chunk, before) {
  summarise <- function(...) summarise_rows(pipeline, prepare_chunk(pipeline, chunk, ...), before)
  # Where the engine reads every value, a chunk is searched for missing ones only after the engine finds one.
  reads_all <- is.null(pipeline$extras$weights) && all(used_variables(pipeline$terms)[-1L])
  found <- function(error) NULL
  unchecked <- if (reads_all) {
    tryCatch(summarise(skips_doubles = TRUE), exactridge_error_data = found, exactridge_error_argument = found)
  }
  unchecked %||% summarise()
}

summarise_rows <- function(pipeline, kept, before) {
  rows <- length(kept$row_names)
  if (rows == 0L) {
    return(row_counts(kept))
  }
  weights <- kept$extras$weights
  if (NCOL(weights) > 1L) refuse("weights", "a vector", weights)
  offset <- add_offsets(c(kept$variables[attr(pipeline$terms, "offset")], kept$extras["offset"]))
  data <- code_columns(pipeline$blueprint, kept$variables, list(), rows)
  data$row_names <- row_numbers(kept, before)
  data$y <- kept$variables[[1L]]
  check_offset_shape(offset, if (NCOL(data$y) > 1L) seq_len(ncol(data$y)), "offset")
  data$offset <- drop(check_offset(check_row_values(offset, "offset", data$row_names)))
  data$weights <- if (!is.null(weights)) as.double(check_row_values(weights, "weights", data$row_names, least = 0))
  folds <- chunk_folds(pipeline, kept, before)
  has_weight <- tabulate(if (is.null(weights)) folds$numbers else folds$numbers[weights > 0], length(folds$labels)) > 0L
  summaries <- if (any(has_weight)) engine_summarise(data, folds$numbers, pipeline$threads) else list()
  names(summaries) <- folds$labels[has_weight]
  c(row_counts(kept), list(
    summaries = summaries, folds = folds$labels, sizes = folds$sizes, log_weights = sum_log_weights(weights)
  ))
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
