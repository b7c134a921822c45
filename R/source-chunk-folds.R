# The folds of rows that are read in chunks.

# NULL unless the kind of split needs a pass of its own.
split_listing <- function(pipeline) if (!is.null(pipeline$split)) split_of(pipeline$split)$listing

# `resampling` has the `splits` of a scheme, and whatever else describes them. Each of their folds gets a summary.
with_chunk_splits <- function(pipeline, resampling) {
  count <- max(unlist(resampling$splits, use.names = FALSE))
  most <- if (pipeline$is_least_squares) chunk_support$max_folds else chunk_support$likelihood$max_folds
  # Rows that no split uses may need one more.
  if (count > most - 1L) {
    abort(
      "argument", "These splits cut the rows into %d parts, but in chunks this family must have fewer than %d.",
      count, most
    )
  }
  pipeline$resampling <- resampling
  pipeline
}

# The part of a scheme that a pass gives; see new_scheme().
chunk_resampling <- function(pipeline, total, validation) {
  resampling <- pipeline$resampling
  if (!is.null(validation$splits)) {
    check_split_data(validation$splits$data, total$rows)
    check_split_range(validation$splits$sets, total$rows)
  }
  resampling$summaries <- total$summaries[order(names(total$summaries), method = "radix")]
  if (!is.null(resampling$splits)) resampling$has_weight <- tabulate(as.integer(names(total$summaries))) > 0L
  resampling
}

# Each kept row's fold, as `numbers` that index `labels`. Without a split, all rows share one fold.
chunk_folds <- function(pipeline, kept, before) {
  if (is.null(pipeline$split)) {
    return(list(numbers = rep(1L, length(kept$row_names)), labels = 1L))
  }
  split_of(pipeline$split)$chunk_folds(pipeline, kept, before)
}

# The kept rows' `foldid`, `groups` or `time`, as doubles or as text, whatever their type in this chunk.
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

check_chunked_tests <- function(scheme) {
  counts <- vapply(scheme$summaries, `[[`, 0, "count")
  if (!is.null(scheme[["splits"]])) counts <- vapply(scheme$splits, \(split) sum(counts[split$test]), 0)
  if (length(counts) < 2L || mean(counts) < min_chunked_fold_rows) {
    abort(
      "argument", "Data that are read in chunks need two folds or more, and three rows a fold, not %s in %s.",
      counted(sum(counts), "row"), counted(length(counts), "fold")
    )
  }
}
