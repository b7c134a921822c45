# Base R has this only from version 4.4. Importing rlang's would load rlang, which takes 90 ms to this package's 14.
`%||%` <- function(value, default) if (is.null(value)) default else value

`%or%` <- function(value, default) if (length(value) == 0L) default else value

new_frame <- function(columns, row_names) {
  attr(columns, "row.names") <- row_names
  class(columns) <- "data.frame"
  columns
}

new_tibble <- function(columns) {
  table <- new_frame(as.list(columns), .set_row_names(NROW(columns[[1L]])))
  class(table) <- c("tbl_df", "tbl", "data.frame")
  table
}

as_table <- function(data) {
  if (is.list(data)) as.data.frame(data, optional = TRUE) else as.data.frame(as.matrix(data))
}
