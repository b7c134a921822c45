# One pass over a source: the plan's task runs on each chunk, and its results are merged into a total.
#
# The first chunk with a usable row completes the plan, so a model of numeric columns needs one pass.

# Gives the completed plan and the total. `rows` is the count of an earlier pass.
read_pass <- function(source, plan, rows = NULL) {
  pass <- if (is.null(source$map)) read_locally(source, plan) else read_remotely(source, plan)
  if (!is.null(rows) && pass$total$rows != rows) {
    abort(
      "data", paste(
        "This model reads `data` twice, but got %s and then %s. It must give the same rows each time:",
        "a function must rewind at `reset = TRUE`, and an Arrow reader cannot, so pass what it reads from."
      ),
      counted(rows, "row"), counted(pass$total$rows, "row")
    )
  }
  if (isTRUE(pass$is_stale)) {
    plan$doubles <- pass$plan$doubles
    return(read_pass(source, plan, pass$total$rows))
  }
  pass
}

# A column is double as a whole if it is so in any chunk. That changes its factor's labels and whether
# its products overflow, so a pass that has already used it as integer is stale, and only counts on.
read_locally <- function(source, plan) {
  total <- list(rows = 0)
  integers <- character()
  is_stale <- function() any(integers %in% plan$doubles)
  bar <- if (shows_progress()) cli::cli_progress_bar(
    format = "{cli::pb_spin} Read {cli::pb_current} rows | {cli::pb_elapsed}"
  )
  source$each(plan$columns, function(chunk) {
    if (nrow(chunk) == 0L) {
      return()
    }
    check_columns_present(plan$columns, names(chunk), "data")
    plan$doubles <<- union(plan$doubles, computed_columns(plan, chunk, is.double))
    integers <<- union(integers, setdiff(computed_columns(plan, chunk, rlang::is_bare_integer), plan$doubles))
    if (!is_stale() && is.null(plan$kinds)) plan <<- complete_plan(plan, chunk)
    total <<- merge_totals(total, if (is_stale()) list(rows = nrow(chunk)) else run_task(plan, chunk, total), plan)
    if (!is.null(bar)) cli::cli_progress_update(nrow(chunk), id = bar)
  })
  list(plan = plan, total = total, is_stale = is_stale())
}

read_remotely <- function(source, plan) {
  if (is.null(plan$kinds)) {
    sample <- source$sample(plan$columns)
    plan$doubles <- computed_columns(plan, sample, is.double)
    if (nrow(sample) > 0L) plan <- complete_plan(plan, sample, is_sample = TRUE)
  }
  list(plan = plan, total = Reduce(\(total, part) merge_totals(total, part, plan), source$map(plan), list(rows = 0)))
}

computed_columns <- function(plan, chunk, has_type) plan$computed[vapply(.subset(chunk, plan$computed), has_type, NA)]

# `before` is the total of the earlier chunks, where they come in turn. Warnings wait for the end of
# the reading, so that each is given once.
run_task <- function(plan, chunk, before = NULL) {
  warnings <- character()
  result <- withCallingHandlers(get(plan$task)(plan, chunk, before), warning = function(warning) {
    warnings <<- union(warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  })
  c(result, list(rows = nrow(chunk), warnings = warnings))
}

merge_totals <- function(total, part, plan) {
  for (name in names(part)[lengths(part) > 0L]) {
    old <- total[[name]]
    new <- part[[name]]
    total[[name]] <- if (is.null(old)) new else switch(name,
      summaries = merge_fold_summaries(c(old, new), plan),
      declared = Map(union, old, new),
      seen = check_level_count(Map(union, old, new)),
      groups = list_groups(c(old, new), plan$nfolds),
      folds = check_fold_count(union(old, new)),
      warnings = union(old, new),
      old + new
    )
  }
  total
}
