# The folds of rows that are read in chunks.

# The name of the kind of split, which is all that a pipeline needs to carry.
chunk_split <- function(extras) {
  arguments <- split_arguments(extras)
  if (length(arguments) > 1L) abort("argument", "Give `%s` or `%s`, not both.", arguments[1L], arguments[2L])
  split_name(extras)
}

# Each kept row's fold, as `numbers` that index `labels`. Without a split, all rows share one fold.
chunk_folds <- function(pipeline, kept, before) {
  if (is.null(pipeline$split)) {
    return(list(numbers = rep(1L, length(kept$row_names)), labels = 1L))
  }
  split_of(pipeline$split)$chunk_folds(pipeline, kept, before)
}

# The kept rows' `foldid` or `groups`, as doubles or as text, whatever their type in this chunk.
fold_labels <- function(kept, name, before) {
  labels <- kept$extras[[name]]
  if (NCOL(labels) > 1L) refuse(name, "a vector, for data that are read in chunks", labels)
  if (anyNA(labels)) refuse_row(name, "present", labels, is.na(labels), row_numbers(kept, before))
  if (is.factor(labels) || is.character(labels)) enc2utf8(as.character(labels)) else as.double(labels)
}

# Adding 0 gives -0 the label of 0.
label_text <- function(labels) if (is.numeric(labels)) sprintf("%.17g", labels + 0) else labels

# With fewer rows a fold, the standard error is taken between rows, which summaries cannot give.
min_chunked_fold_rows <- 3

check_fold_summaries <- function(summaries, rows) {
  if (length(summaries) < 2L || rows < min_chunked_fold_rows * length(summaries)) {
    abort(
      "argument", "Data that are read in chunks need two folds or more, and three rows a fold, not %s in %s.",
      counted(rows, "row"), counted(length(summaries), "fold")
    )
  }
  summaries[order(names(summaries), method = "radix")]
}
