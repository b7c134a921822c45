local_connection <- function(..., env = parent.frame()) {
  skip_if_not_installed("dbplyr")
  skip_if_not_installed("testthat", "3.1.7") # For mocks.
  connection <- DBI::dbConnect(...)
  withr::defer(DBI::dbDisconnect(connection), env)
  connection
}

local_sqlite <- function(env = parent.frame()) {
  skip_if_not_installed("RSQLite")
  local_connection(RSQLite::SQLite(), env = env)
}

local_duckdb <- function(..., env = parent.frame()) {
  for (package in c("duckdb", "arrow")) skip_if_not_installed(package)
  local_connection(duckdb::duckdb(), ..., env = env)
}

# A server of the tests' own, which listens only on a socket in its folder.
postgres_folder <- local({
  folder <- NULL
  function() {
    skip_on_cran()
    programs <- Sys.getenv("EXACTRIDGE_POSTGRES")
    skip_if(programs == "", "EXACTRIDGE_POSTGRES is not set; tools/test installs PostgreSQL")
    if (!is.null(folder)) {
      return(folder)
    }
    # The server refuses to run as root, and no other user may enter tempdir().
    made <- withr::local_tempdir(tmpdir = dirname(tempdir()), .local_envir = teardown_env())
    is_root <- Sys.info()[["effective_user"]] == "root"
    if (is_root) system2("chown", c("postgres", shQuote(made)))
    run <- function(program, ...) {
      command <- c(if (is_root) c("runuser", "-u", "postgres", "--"), file.path(programs, program), "-D", "data", ...)
      stopifnot(withr::with_dir(made, system(paste(shQuote(command), collapse = " "), ignore.stdout = TRUE)) == 0L)
    }
    run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
    run("pg_ctl", "start", "--log=log", "-o", sprintf("-F -h '' -p 5432 -k '%s'", made))
    withr::defer(run("pg_ctl", "stop", "--mode=immediate"), teardown_env())
    folder <<- made
  }
})

local_postgres <- function(..., streams = TRUE, env = parent.frame()) {
  skip_if_not_installed("odbc")
  folder <- postgres_folder()
  local_connection(
    odbc::odbc(), driver = Sys.getenv("EXACTRIDGE_POSTGRES_ODBC"), server = folder, port = 5432L, database = "postgres",
    uid = "tester", UseDeclareFetch = as.integer(streams), Fetch = 1000L, ..., env = env
  )
}

local_databases <- list(SQLite = local_sqlite, DuckDB = local_duckdb, PostgreSQL = local_postgres)

copy_table <- function(connection, data, name = "my table") {
  force(connection)
  DBI::dbWriteTable(connection, name, data, temporary = TRUE)
  dplyr::tbl(connection, name)
}

query_table <- function(connection, query) dplyr::tbl(connection, dbplyr::sql(query))
