# Numeric columns held by reference: `blocks` are vectors and matrices of `nrow` rows, side by
# side, and `select` picks and orders their columns (NULL for all). Nothing is copied.
# Sparse columns have `sparse` in place of both; see R/input-sparse.R.
new_columns <- function(blocks, nrow, select = NULL) {
  list(blocks = blocks, nrow = nrow, select = select)
}

columns_as_matrix <- function(x) {
  if (!is.null(x$sparse)) {
    return(as.matrix(columns_as_sparse(x)))
  }
  values <- matrix(as.double(unlist(x$blocks, use.names = FALSE)), x$nrow)
  if (is.null(x$select)) values else values[, x$select, drop = FALSE]
}

count_block_columns <- function(x) sum(vapply(x$blocks, NCOL, 0L))

select_columns <- function(x, columns) {
  if (!is.null(x$sparse)) {
    return(sparse_columns(columns_as_sparse(x)[, columns, drop = FALSE], "x"))
  }
  new_columns(x$blocks, x$nrow, (x$select %||% seq_len(count_block_columns(x)))[columns])
}

# With some dense matrices on the right. Sparse columns stay so only if they are the greater part.
append_columns <- function(x, matrices) {
  count <- sum(vapply(matrices, ncol, 0L))
  if (!is.null(x$sparse)) {
    if (length(x$sparse$p) > count) {
      return(sparse_columns(do.call(cbind, c(list(columns_as_sparse(x)), matrices)), "x"))
    }
    x <- new_columns(list(columns_as_matrix(x)), x$nrow)
  }
  own <- count_block_columns(x)
  if (length(x$select %||% seq_len(own)) == 0L) {
    return(new_columns(matrices, x$nrow))
  }
  new_columns(c(x$blocks, matrices), x$nrow, c(x$select %||% seq_len(own), own + seq_len(count)))
}

columns_cell <- function(x, row, column) {
  if (!is.null(x$sparse)) {
    return(columns_as_sparse(x)[row, column])
  }
  column <- if (is.null(x$select)) column else x$select[column]
  ends <- cumsum(vapply(x$blocks, NCOL, 0L))
  block <- which(ends >= column)[1L]
  .subset2(x$blocks[[block]], (column - c(0L, ends)[block] - 1) * x$nrow + row)
}

is_number_storage <- function(values) {
  is.double(values) || (is.integer(values) && !is.factor(values))
}

# A response, an offset or the like, in R's own types.
as_base_type <- function(values) {
  if (!is.object(values)) {
    values
  } else if (is.data.frame(values)) {
    columns <- frame_columns(values)
    if (length(columns) == 1L) columns[[1L]] else as.matrix(new_frame(columns, .set_row_names(nrow(values))))
  } else if (isS4(values) && methods::is(values, "Matrix")) {
    as.matrix(values)
  } else {
    decode_integer64(values)
  }
}

# A data frame as a plain list. data.table changes columns in place, so those that a fit will keep
# are copied.
frame_columns <- function(data, detach = FALSE) {
  columns <- unclass(data)
  attributes(columns) <- list(names = names(data))
  for (k in seq_along(columns)) {
    if (is.object(columns[[k]])) columns[[k]] <- decode_integer64(columns[[k]])
  }
  if (detach && inherits(data, "data.table")) lapply(columns, rlang::duplicate) else columns
}

# Predictors come first, and then the responses.
column_label <- function(data, column) {
  names <- data$names
  if (column > length(names)) "The response" else sprintf("Column `%s`", names[column])
}

refuse_cell <- function(data, row, column) {
  predictors <- length(data$names)
  value <- if (column > predictors) {
    as.matrix(data$y)[row, column - predictors]
  } else {
    columns_cell(data$x, row, column)
  }
  hint <- if (is.na(value)) " Remove such rows, or use a formula, whose `na.action` does." else ""
  abort(
    "data", "%s must be finite, but row %s is %s.%s",
    column_label(data, column), format(data$row_names[row] %||% row, scientific = FALSE),
    format(value), hint
  )
}
