# Data that are read in chunks. A source is a list of:
#   names  the columns on offer
#   each   function(columns, visit): calls visit(chunk) on data frames until it returns FALSE
#   map    optionally, function(columns, task, plan): runs a task where the chunks are, and returns
#          the list of its results

chunk_rows <- 100000L

is_lazy <- function(data) inherits(data, c("ArrowObject", "arrow_dplyr_query", "tbl_lazy"))

# NULL for data that are in memory.
as_source <- function(data) {
  if (is.function(data)) {
    function_source(data)
  } else if (inherits(data, "tbl_spark")) {
    spark_source(data)
  } else if (inherits(data, "tbl_lazy")) {
    database_source(data)
  } else if (is_lazy(data)) {
    arrow_source(data)
  }
}

select_lazily <- function(data, columns) dplyr::select(dplyr::ungroup(data), dplyr::all_of(columns))

# Calls next_chunk() until it gives NULL, or visit() has had enough.
drain <- function(next_chunk, visit) {
  while (!is.null(chunk <- next_chunk())) {
    if (!visit(chunk)) break
  }
}

function_source <- function(hand_out) {
  if (!any(c("reset", "...") %in% names(formals(hand_out)))) {
    abort("argument", "`data` is a function, so it must take `reset`, as for biglm. Is a data frame's name misspelt?")
  }
  each <- function(columns, visit) {
    hand_out(reset = TRUE)
    drain(function() hand_out(reset = FALSE), function(chunk) {
      if (!is.data.frame(chunk)) refuse("data(reset = FALSE)", "a data frame or NULL", chunk)
      nrow(chunk) == 0L || visit(chunk)
    })
  }
  names <- NULL
  each(NULL, function(chunk) is.null(names <<- names(chunk)))
  list(names = names, each = each)
}

database_source <- function(data) {
  each <- function(columns, visit) {
    query <- dbplyr::sql_render(select_lazily(data, columns))
    connection <- dbplyr::remote_con(data)
    # DuckDB streams a result only as Arrow; otherwise it holds the whole of it.
    is_duckdb <- inherits(connection, "duckdb_connection")
    result <- if (is_duckdb) DBI::dbSendQuery(connection, query, arrow = TRUE) else DBI::dbSendQuery(connection, query)
    on.exit(DBI::dbClearResult(result))
    if (is_duckdb) {
      return(read_batches(duckdb::duckdb_fetch_record_batch(result, chunk_rows), visit))
    }
    drain(function() if (!DBI::dbHasCompleted(result)) DBI::dbFetch(result, chunk_rows), visit)
  }
  list(names = colnames(data), each = each)
}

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
  holds_columns <- function(file) {
    input <- data$filesystem$OpenInputFile(file)
    on.exit(input$close())
    schema <- arrow::ParquetFileReader$create(input)$GetSchema()
    # A nested column, written with angle brackets, would upset the numbering of the others.
    is_flat <- !grepl(": (struct|list|large_list|fixed_size_list|map)<", schema$ToString())
    agrees <- function() all(columns %in% names(schema)) && schema[columns]$Equals(data$schema[columns])
    is_flat && (schema$Equals(data$schema) || agrees())
  }
  if (all(vapply(data$files, holds_columns, NA))) data$files
}

read_row_groups <- function(input, columns, visit) {
  on.exit(input$close())
  reader <- arrow::ParquetFileReader$create(input)
  positions <- match(columns, names(reader$GetSchema())) - 1L
  for (group in seq_len(reader$num_row_groups) - 1L) {
    release_arrow_memory()
    if (!visit_arrow(reader$ReadRowGroup(group, positions), visit)) {
      return(FALSE)
    }
  }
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
  if (pool$bytes_allocated > arrow_held$bytes + 1.5e8) gc(full = FALSE)
  if (pool$bytes_allocated > arrow_held$bytes + 3e8) {
    gc()
    arrow_held$bytes <- pool$bytes_allocated
  }
  arrow_held$bytes <- min(arrow_held$bytes, pool$bytes_allocated)
}

# What a full collection could not free: the user's own tables, and the scanner's reading ahead.
arrow_held <- list2env(list(bytes = 0))

spark_source <- function(data) {
  # Only the first chunk is ever read locally, to learn the columns' types.
  each <- function(columns, visit) {
    complete <- lapply(columns, function(column) call("!", call("is.na", as.name(column))))
    visit(dplyr::collect(utils::head(dplyr::filter(select_lazily(data, columns), !!!complete), 1000L)))
  }
  map <- function(columns, task, plan) {
    # sparklyr alters unusual names on the way to its workers.
    data <- dplyr::select(select_lazily(data, columns), !!!stats::setNames(columns, paste0("x", seq_along(columns))))
    if (plan$draws_folds) {
      data <- dplyr::mutate(data, draw = !!call("rand", plan$seed))
      columns <- c(columns, draw_column)
    }
    worker <- function(chunk, context) utils::getFromNamespace("run_on_executor", "exactridge")(chunk, context)
    environment(worker) <- baseenv()
    context <- list(task = task, plan = serialize(plan, NULL), columns = columns)
    results <- sparklyr::spark_apply(
      data, utils::removeSource(worker), columns = list(result = "character"), memory = FALSE, packages = FALSE,
      context = context
    )
    lapply(dplyr::collect(results)$result, function(text) {
      result <- unserialize(jsonlite::base64_dec(text))
      if (inherits(result, "error")) stop(result) else result
    })
  }
  list(names = colnames(data), each = each, map = map)
}

# An error travels to the driver as a value, with its class and its message.
run_on_executor <- function(chunk, context) {
  names(chunk) <- context$columns
  plan <- unserialize(context$plan)
  plan$threads <- 1L
  result <- tryCatch(get(context$task)(plan, chunk), error = identity)
  data.frame(result = gsub("\n", "", jsonlite::base64_enc(serialize(result, NULL)), fixed = TRUE))
}

# Folds the results of the named task over every chunk.
reduce_source <- function(source, task, plan, combine) {
  total <- NULL
  add <- function(result) {
    if (!is.null(result)) total <<- if (is.null(total)) result else combine(total, result)
  }
  if (!is.null(source$map)) {
    lapply(source$map(plan$columns, task, plan), add)
    return(total)
  }
  bar <- if (shows_progress()) cli::cli_progress_bar(
    format = "{cli::pb_spin} Read {cli::pb_current} rows | {cli::pb_elapsed}"
  )
  source$each(plan$columns, function(chunk) {
    add(get(task)(plan, chunk))
    if (!is.null(bar)) cli::cli_progress_update(nrow(chunk), id = bar)
    TRUE
  })
  total
}
