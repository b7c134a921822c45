# Arrow datasets, tables and queries as a source of chunks.

arrow_source <- function(data) {
  each <- function(columns, visit) {
    files <- parquet_files(data, columns)
    if (is.null(files)) {
      return(read_batches(arrow::as_record_batch_reader(select_lazily(data, columns)), visit))
    }
    for (file in files) {
      if (!read_row_groups(data$filesystem$OpenInputFile(file), columns, visit)) break
    }
  }
  list(names = names(data), each = each)
}

# Arrow's scanner reads ahead without bound, so Parquet files that hold the columns as the dataset
# shows them are read a row group at a time instead.
parquet_files <- function(data, columns) {
  if (!inherits(data, "FileSystemDataset") || data$format$type != "parquet") {
    return(NULL)
  }
  # A nested column, written with angle brackets, would upset the numbering of the others.
  is_flat <- function(schema) !grepl(": (struct|list|large_list|fixed_size_list|map)<", schema$ToString())
  shown <- data$schema
  is_shown_flat <- is_flat(shown)
  holds_columns <- function(file) {
    input <- data$filesystem$OpenInputFile(file)
    on.exit(input$close())
    schema <- arrow::ParquetFileReader$create(input)$GetSchema()
    if (schema$Equals(shown)) {
      return(is_shown_flat)
    }
    all(columns %in% names(schema)) && is_flat(schema) && schema[columns]$Equals(shown[columns])
  }
  if (all(vapply(data$files, holds_columns, NA))) data$files
}

read_row_groups <- function(input, columns, visit) {
  on.exit(input$close())
  reader <- arrow::ParquetFileReader$create(input)
  positions <- match(columns, names(reader$GetSchema())) - 1L
  groups <- seq_len(reader$num_row_groups) - 1L
  for (group in groups) {
    release_arrow_memory()
    if (!visit_arrow(reader$ReadRowGroup(group, positions), visit)) {
      return(FALSE)
    }
  }
  # A reader keeps the bytes that it read last, and is by now too old for a quick collection. So read none.
  if (length(groups) > 0L) reader$ReadRowGroup(0L, integer())
  TRUE
}

read_batches <- function(reader, visit) {
  on.exit(reader$Close())
  while (visit_arrow(reader$read_next_batch(), visit)) release_arrow_memory()
}

visit_arrow <- function(batch, visit) !is.null(batch) && visit(as.data.frame(batch))

# R does not see the size of Arrow's buffers, and would let spent batches pile up. Call this between
# batches: one that is alive at a quick collection outlasts many more.
release_arrow_memory <- function() {
  pool <- arrow::default_memory_pool()
  if (pool$bytes_allocated > arrow_held$quick + 2e8) {
    gc(full = FALSE)
    if (pool$bytes_allocated > arrow_held$full + 2e8) {
      gc()
      arrow_held$full <- pool$bytes_allocated
    }
    arrow_held$quick <- pool$bytes_allocated
  }
  for (kind in c("quick", "full")) arrow_held[[kind]] <- min(arrow_held[[kind]], pool$bytes_allocated)
}

# What each kind of collection last left: the user's own tables, and the scanner's reading ahead.
arrow_held <- list2env(list(quick = 0, full = 0))
