# dbplyr tables as a source of chunks. Reading leaves the connection as it was, however it ends.

database_source <- function(data) {
  each <- function(columns, visit) {
    with_connection(data, function(connection) {
      read <- if (inherits(connection, "duckdb_connection")) read_duckdb else read_result
      read(connection, select_lazily(data, columns), visit)
    })
  }
  list(names = colnames(data), each = each)
}

# The connections of RPostgres, RPostgreSQL and odbc. Redshift's inherits from the first.
is_postgres <- function(connection) {
  inherits(connection, c("PqConnection", "PostgreSQLConnection", "PostgreSQL")) &&
    !inherits(connection, "RedshiftConnection")
}

# The ODBC driver cancels nothing and has savepoints of its own. It can crash on rolling back to another's.
needs_savepoint <- function(connection) is_postgres(connection) && !inherits(connection, "OdbcConnection")

with_connection <- function(data, use) {
  connection <- dbplyr::remote_con(data)
  if (inherits(connection, "Pool")) connection <- while_reading(pool::localCheckout(connection))
  while_reading(withCallingHandlers(
    if (needs_savepoint(connection)) with_savepoint(connection, use(connection)) else use(connection),
    warning = refuse_driver_warning
  ))
}

# In PostgreSQL a query that fails or is cancelled takes the whole transaction with it.
with_savepoint <- function(connection, expr) {
  # The server refuses a savepoint where no transaction is open.
  is_set <- !inherits(try(DBI::dbExecute(connection, "SAVEPOINT exactridge"), silent = TRUE), "try-error")
  if (is_set) {
    on.exit(suspendInterrupts({
      DBI::dbExecute(connection, "ROLLBACK TO SAVEPOINT exactridge")
      DBI::dbExecute(connection, "RELEASE SAVEPOINT exactridge")
    }))
  }
  expr
}

# Drivers only warn that they are about to close another result, or that they have read text as 0.
refuse_driver_warning <- function(warning) {
  text <- conditionMessage(warning)
  if (grepl("Closing open result set|Cancelling previous query", text)) {
    abort("data", "The connection has an open result, which reading would close. Call `DBI::dbClearResult()` first.")
  }
  if (grepl("^Column `.*`: mixed type", text)) {
    abort(
      "data", "%s holds both numbers and text. If empty text marks a missing value, use `dplyr::na_if()` first.",
      sub(": mixed type.*", "", text)
    )
  }
}

# No rows of a table, with the types that collect() would give.
database_prototype <- function(connection, table) {
  DBI::dbGetQuery(connection, dbplyr::db_sql_render(connection, utils::head(table, 0L)))
}

read_result <- function(connection, table, visit) {
  result <- DBI::dbSendQuery(connection, dbplyr::db_sql_render(connection, table))
  on.exit(DBI::dbClearResult(result))
  # Clearing a half-read result can cancel the query, and so the user's transaction. Unless that is
  # known to be safe, a pass that ends early still reads to the end.
  if (!is_postgres(connection) && !inherits(connection, c("SQLiteConnection", "OdbcConnection"))) {
    on.exit(try(fetch_chunks(result, identity), silent = TRUE), add = TRUE, after = FALSE)
  }
  fetch_chunks(result, visit)
}

fetch_chunks <- function(result, visit) {
  while (!DBI::dbHasCompleted(result)) visit(DBI::dbFetch(result, chunk_rows))
}

# DuckDB computes a whole result at once. Unless it is fetched as Arrow, R holds a second copy.
read_duckdb <- function(connection, table, visit) {
  check_arrow_installed("DuckDB")
  prototype <- database_prototype(connection, table)
  result <- DBI::dbSendQuery(connection, dbplyr::db_sql_render(connection, table), arrow = TRUE)
  on.exit(DBI::dbClearResult(result))
  read_batches(duckdb::duckdb_fetch_record_batch(result, chunk_rows), function(chunk) {
    chunk[] <- Map(as_duckdb_type, chunk, prototype, connection@tz_out_convert == "force")
    visit(chunk)
  })
}

# Arrow picks its own type for each batch of BIGINT values, and knows nothing of the connection's time zone.
as_duckdb_type <- function(values, prototype, keeps_clock_time) {
  if (inherits(prototype, "POSIXct")) {
    zone <- attr(prototype, "tzone") %||% ""
    if (keeps_clock_time) values <- as.POSIXct(format(values, "%F %H:%M:%OS6", tz = "UTC"), zone, "%F %H:%M:%OS")
    structure(values, tzone = zone)
  } else if (is.double(prototype) && (is.integer(values) || !is.object(prototype))) {
    as.double(decode_integer64(values))
  } else {
    values
  }
}
