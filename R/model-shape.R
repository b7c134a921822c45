# The shapes of results: rows by penalties, with the outputs in between where there are several.

# Pasting the labels of the usual paths on each call would slow small fits.
common_labels <- paste0("s", 0:127)

penalty_labels <- function(lambda) {
  if (length(lambda) <= length(common_labels)) common_labels[seq_along(lambda)] else paste0("s", seq_along(lambda) - 1L)
}

# Names a matrix whose columns are those of solve_at(). Several outputs become a middle dimension.
by_model <- function(values, fit, row_names) {
  each <- max(length(fit$outputs), 1L)
  labels <- penalty_labels(seq_len(ncol(values) / each))
  if (!is.null(fit$outputs)) dim(values) <- c(nrow(values), each, length(labels))
  dimnames(values) <- c(list(row_names), if (!is.null(fit$outputs)) list(fit$outputs), list(labels))
  values
}

# Drops the last dimension, that of the penalties, where there is one penalty.
drop_penalty <- function(values, drop) {
  extent <- dim(values)
  if (!check_flag(drop, "drop") || extent[length(extent)] != 1L) {
    return(values)
  }
  names <- dimnames(values)
  if (length(extent) == 3L) {
    return(array(values, extent[1:2], names[1:2]))
  }
  dim(values) <- NULL
  names(values) <- names[[1L]]
  values
}

# napredict(), which does not know arrays.
pad_rows <- function(values, na_action) {
  if (length(dim(values)) < 3L) {
    return(stats::napredict(na_action, values))
  }
  rows <- stats::napredict(na_action, stats::setNames(seq_len(nrow(values)), rownames(values)))
  `rownames<-`(values[rows, , , drop = FALSE], names(rows))
}

# Each output's slice of an array of rows by outputs by penalties.
output_slices <- function(values) lapply(seq_len(ncol(values)), function(k) values[, k, , drop = FALSE])
