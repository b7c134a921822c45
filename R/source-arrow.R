# Arrow datasets, tables, queries, scanners and readers as a source of chunks.

arrow_source <- function(data) {
  if (!inherits(data, c("Dataset", "ArrowTabular", "arrow_dplyr_query", "RecordBatchReader", "Scanner"))) {
    abort("argument", "`data` must hold a table, not an Arrow %s.", class(data)[1L])
  }
  each <- function(columns, visit) {
    while_reading({
      # Arrow can run a query on the reader of to_arrow() or map_batches() only all at once.
      if (queries_reader(data)) data <<- arrow::as_arrow_table(select_lazily(data, columns))
      files <- parquet_files(data, columns)
      if (is.null(files)) read_batches(batch_reader(data, columns), visit)
      for (file in files) read_row_groups(data$filesystem$OpenInputFile(file), columns, visit)
    })
  }
  list(names = names(if (inherits(data, "Scanner")) data$schema else data), each = each)
}

queries_reader <- function(data) {
  inputs <- if (inherits(data, "arrow_dplyr_query")) list(data$.data, data$join$right_data, data$union_all$right_data)
  any(vapply(inputs, \(input) inherits(input, "RecordBatchReader") || queries_reader(input), NA))
}

# A scanner gives its batches in the order of the files; Arrow's query engine, in whichever order they
# are ready. Only the engine can stream a join.
batch_reader <- function(data, columns) {
  if (inherits(data, "Scanner")) {
    return(data$ToRecordBatchReader())
  }
  if (inherits(data, "RecordBatchReader")) {
    return(data)
  }
  query <- select_lazily(data, columns)
  is_scan <- inherits(query$.data, "Dataset") && length(query$arrange_vars) == 0L
  if (is_scan) arrow::Scanner$create(query)$ToRecordBatchReader() else arrow::as_record_batch_reader(query)
}

# Arrow's scanner reads ahead without bound, so Parquet files that hold the columns as the dataset
# shows them are read a row group at a time instead.
parquet_files <- function(data, columns) {
  if (!inherits(data, "FileSystemDataset") || data$format$type != "parquet") {
    return(NULL)
  }
  shown <- data$schema
  holds_columns <- function(file) {
    input <- data$filesystem$OpenInputFile(file)
    on.exit(input$close())
    reader <- arrow::ParquetFileReader$create(input)
    schema <- reader$GetSchema()
    # Parquet numbers each part of a nested column, such as a POSIXlt, which upsets the numbers of the others.
    reader$num_columns == schema$num_fields &&
      (schema$Equals(shown) || (all(columns %in% names(schema)) && schema[columns]$Equals(shown[columns])))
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
    visit_arrow(reader$ReadRowGroup(group, positions), visit)
  }
  # A reader keeps the bytes that it read last, and a minor collection would no longer free it. So end on an empty read.
  if (length(groups) > 0L) reader$ReadRowGroup(0L, integer())
}

read_batches <- function(reader, visit) {
  on.exit(reader$Close())
  while (visit_arrow(reader$read_next_batch(), visit)) release_arrow_memory()
}

visit_arrow <- function(batch, visit) {
  if (!is.null(batch)) visit(as.data.frame(batch))
  !is.null(batch)
}

# Collect garbage once Arrow holds this much more than before: seldom enough to cost little time.
arrow_collection_bytes <- 1e8

# R does not see the size of Arrow's buffers, and would let used batches accumulate. Call this between batches,
# because a batch that is in use during a minor collection survives many later ones.
release_arrow_memory <- function() {
  pool <- arrow::default_memory_pool()
  if (pool$bytes_allocated > arrow_held$minor + arrow_collection_bytes) {
    gc(full = FALSE)
    if (pool$bytes_allocated > arrow_held$full + arrow_collection_bytes) {
      gc()
      arrow_held$full <- pool$bytes_allocated
    }
    arrow_held$minor <- pool$bytes_allocated
  }
  for (kind in c("minor", "full")) arrow_held[[kind]] <- min(arrow_held[[kind]], pool$bytes_allocated)
}

# What each kind of collection last left: the user's own tables, and the scanner's reading ahead.
arrow_held <- list2env(list(minor = 0, full = 0))
