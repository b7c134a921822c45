# One pass over a source: the pipeline's task runs on each chunk, and its results are merged into a total.
#
# The first chunk with a usable row completes the pipeline, so a model of numeric columns needs one pass.

# Gives the completed pipeline and the total. `rows` is the count of an earlier pass.
read_pass <- function(source, pipeline, rows = NULL) {
  pass <- if (is.null(source$map)) read_locally(source, pipeline) else read_remotely(source, pipeline)
  if (!is.null(rows) && pass$total$rows != rows) {
    abort(
      "data", paste(
        "This model reads `data` more than once, but got %s and then %s. It must give the same rows each time:",
        "a function must rewind at `reset = TRUE`, and an Arrow reader cannot, so pass what it reads from."
      ),
      counted(rows, "row"), counted(pass$total$rows, "row")
    )
  }
  if (isTRUE(pass$is_stale)) {
    pipeline$doubles <- pass$pipeline$doubles
    return(read_pass(source, pipeline, pass$total$rows))
  }
  pass
}

# A column is double as a whole if it is so in any chunk. That changes its factor's labels and whether
# its products overflow, so a pass that has already used it as integer is stale. It then only counts the remaining
# rows, and is repeated.
read_locally <- function(source, pipeline) {
  total <- list(rows = 0)
  integers <- character()
  is_stale <- function() any(integers %in% pipeline$doubles)
  bar <- if (shows_progress()) cli::cli_progress_bar(
    format = "{cli::pb_spin} Read {cli::pb_current} rows | {cli::pb_elapsed}"
  )
  source$each(pipeline$columns, function(chunk) {
    if (nrow(chunk) == 0L) {
      return()
    }
    check_columns_present(pipeline$columns, names(chunk), "data")
    pipeline$doubles <<- union(pipeline$doubles, computed_columns(pipeline, chunk, is.double))
    integers <<- union(integers, setdiff(computed_columns(pipeline, chunk, rlang::is_bare_integer), pipeline$doubles))
    if (!is_stale() && is.null(pipeline$kinds)) pipeline <<- complete_pipeline(pipeline, chunk)
    part <- if (is_stale()) list(rows = nrow(chunk)) else run_task(pipeline, chunk, total)
    total <<- merge_totals(total, part, pipeline)
    if (!is.null(bar)) cli::cli_progress_update(nrow(chunk), id = bar)
  })
  list(pipeline = pipeline, total = total, is_stale = is_stale())
}

read_remotely <- function(source, pipeline) {
  if (is.null(pipeline$kinds)) {
    sample <- source$sample(pipeline$columns)
    pipeline$doubles <- computed_columns(pipeline, sample, is.double)
    if (nrow(sample) > 0L) pipeline <- complete_pipeline(pipeline, sample, is_sample = TRUE)
  }
  total <- Reduce(\(total, part) merge_totals(total, part, pipeline), source$map(pipeline), list(rows = 0))
  list(pipeline = pipeline, total = total)
}

computed_columns <- function(pipeline, chunk, has_type) {
  pipeline$computed[vapply(.subset(chunk, pipeline$computed), has_type, NA)]
}

# `before` is the total of the earlier chunks, where they come in turn. Warnings wait for the end of
# the reading, so that each is given once.
run_task <- function(pipeline, chunk, before = NULL) {
  warnings <- character()
  result <- withCallingHandlers(get(pipeline$task)(pipeline, chunk, before), warning = function(warning) {
    warnings <<- union(warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  })
  c(result, list(rows = nrow(chunk), warnings = warnings))
}

merge_totals <- function(total, part, pipeline) {
  for (name in names(part)[lengths(part) > 0L]) {
    old <- total[[name]]
    new <- part[[name]]
    total[[name]] <- if (is.null(old)) new else switch(name,
      summaries = merge_fold_summaries(c(old, new), pipeline),
      sample = merge_samples(old, new, pipeline),
      sums = Map(`+`, old, new),
      checksum = (old + new) %% checksum_modulus,
      declared = Map(union, old, new),
      seen = check_level_count(Map(union, old, new)),
      listed = split_listing(pipeline)$merge(old, new, pipeline),
      folds = check_fold_count(union(old, new)),
      warnings = union(old, new),
      old + new
    )
  }
  total
}
