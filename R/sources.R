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
