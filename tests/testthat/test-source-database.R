for (name in names(local_databases)) {
  test_that(paste(name, "tables give the collected result"), {
    table <- copy_table(local_databases[[name]](), stored)
    expect_as_in_memory(table)
    expect_logistic_as_in_memory(table)
    expect_lazy_predictions(table)
    expect_refused(ridge_fit(y ~ log(w), table), "must be finite", "data")
    expect_refused(predict(ridge_fit(y ~ log(code), table), table, s = 1), "`log\\(code\\)`", "unavailable")
  })

  test_that(paste(name, "keeps its transaction through a fit, an error and an interrupt"), {
    skip_on_os("windows")
    connection <- local_databases[[name]]()
    table <- copy_table(connection, stored[rep(seq_len(600L), 10L), ])
    notes <- copy_table(connection, data.frame(step = 0L), "notes")
    tables <- DBI::dbListTables(connection)
    note <- function(step) expect_silent(DBI::dbExecute(connection, sprintf("INSERT INTO notes VALUES (%d)", step)))
    DBI::dbBegin(connection)
    note(1L)
    expect_same_predictions(cv_ridge(y ~ near + kind, table), table)
    note(2L)
    local({
      local_halfway(\() stop("Halfway"))
      expect_error(ridge_fit(y ~ z, table), "Halfway")
    })
    note(3L)
    local({
      local_halfway(interrupt_self)
      expect_s3_class(tryCatch(ridge_fit(y ~ z, table), interrupt = identity), "interrupt")
    })
    note(4L)
    DBI::dbCommit(connection)
    expect_equal(sort(dplyr::pull(notes)), 0:4)
    expect_identical(DBI::dbListTables(connection), tables)
  })
}

# DuckDB would compute all these rows before giving the first.
for (name in c("SQLite", "PostgreSQL")) {
  test_that(paste("an interrupt ends a fit on a vast", name, "table promptly"), {
    skip_on_os("windows")
    connection <- local_databases[[name]]()
    copy_table(connection, data.frame(x = sqrt(1:350)), "t")
    vast <- query_table(connection, "SELECT a.x, b.x + c.x AS y FROM t a, t b, t c")
    local_halfway(interrupt_self)
    DBI::dbBegin(connection)
    seconds <- system.time(outcome <- tryCatch(ridge_fit(y ~ x, vast), interrupt = identity))[["elapsed"]]
    expect_s3_class(outcome, "interrupt")
    expect_lt(seconds, 4)
    expect_equal(as.double(DBI::dbGetQuery(connection, "SELECT COUNT(*) AS n FROM t")$n), 350)
    DBI::dbRollback(connection)
  })
}

test_that("PostgreSQL keeps its transaction when the query fails or is cancelled", {
  # So set up, the ODBC driver leaves a failed transaction failed, as RPostgres does.
  connection <- local_postgres(streams = FALSE, Protocol = "7.4-0")
  local_mocked_bindings(needs_savepoint = \(connection) TRUE)
  notes <- copy_table(connection, data.frame(step = 0L), "notes")
  expect_same_fit(mpg ~ wt, copy_table(connection, mtcars))
  DBI::dbBegin(connection)
  DBI::dbExecute(connection, "INSERT INTO notes VALUES (1)")
  failures <- c(
    "division by zero" = "1 / (x - 5000)",
    "canceling statement" = "CASE WHEN x = 5000 THEN pg_cancel_backend(pg_backend_pid())::int ELSE 0 END"
  )
  for (cause in names(failures)) {
    table <- query_table(connection, sprintf("SELECT x, %s AS y FROM generate_series(1, 9000) x", failures[[cause]]))
    expect_refused(ridge_fit(y ~ x, table), cause, "data")
  }
  expect_same_fit(y ~ x, query_table(connection, "SELECT x, sin(x) AS y FROM generate_series(1, 9) x"))
  DBI::dbCommit(connection)
  expect_equal(sort(dplyr::pull(notes)), 0:1)
})

test_that("a driver that might cancel a half-read result is always read to the end", {
  sqlite <- local_sqlite()
  table <- copy_table(sqlite, stored)
  is_complete <- NULL
  send <- DBI::dbSendQuery
  clear <- DBI::dbClearResult
  local_mocked_bindings(
    .package = "DBI", dbSendQuery = function(conn, statement) send(sqlite, statement),
    dbClearResult = function(res) {
      is_complete <<- DBI::dbHasCompleted(res)
      clear(res)
    }
  )
  local_mocked_bindings(chunk_rows = 100L)
  expect_error(read_result(dbplyr::simulate_dbi(), table, \(chunk) stop("Halfway")), "Halfway")
  expect_true(is_complete)
})

test_that("the user's own open result is not closed", {
  for (name in c("SQLite", "PostgreSQL")) {
    connection <- local_databases[[name]]()
    table <- copy_table(connection, mtcars, "cars")
    result <- DBI::dbSendQuery(connection, "SELECT mpg FROM cars")
    DBI::dbFetch(result, 2L)
    expect_refused(ridge_fit(mpg ~ wt, table), "has an open result", "data")
    expect_identical(DBI::dbFetch(result)$mpg, mtcars$mpg[-(1:2)])
    DBI::dbClearResult(result)
    expect_same_fit(mpg ~ wt, table)
  }
})

test_that("a pool lends a connection, and gets it back", {
  for (package in c("pool", "dbplyr", "RSQLite")) skip_if_not_installed(package)
  pool <- pool::dbPool(RSQLite::SQLite(), dbname = withr::local_tempfile())
  withr::defer(pool::poolClose(pool))
  DBI::dbWriteTable(pool, "cars", mtcars)
  table <- dplyr::tbl(pool, "cars")
  expect_same_fit(mpg ~ wt + factor(cyl), table)
  expect_same_predictions(ridge_fit(mpg ~ wt, table, lambda = 1), table)
  expect_refused(ridge_fit(mpg ~ log(am), table), "must be finite", "data")
  expect_equal(pool$counters$taken, 0)
})

test_that("DuckDB's integers and times are those of collect()", {
  withr::local_timezone("America/New_York")
  query <- "SELECT sin(i) AS y, i * 100000 AS a, TIMESTAMP '2020-01-01' + to_hours(i % 3) AS t FROM range(40) r(i)"
  for (convert in c("with", "force")) {
    table <- query_table(local_duckdb(timezone_out = "Asia/Tokyo", tz_out_convert = convert), query)
    for (formula in c(y ~ I(a * a), y ~ factor(a %% 300000), y ~ t)) expect_same_fit(formula, table)
    if (getRversion() >= "4.3") expect_same_fit(y ~ factor(t), table)
  }
})

test_that("text in a numeric column of SQLite is never taken for 0", {
  connection <- local_sqlite()
  table <- copy_table(connection, mtcars, "cars")
  DBI::dbExecute(connection, "UPDATE cars SET wt = '' WHERE rowid = 3")
  expect_refused(ridge_fit(mpg ~ wt, table), "Column `wt` holds both numbers and text", "data")
  expect_same_fit(mpg ~ wt, dplyr::mutate(table, wt = dplyr::na_if(.data$wt, "")), mtcars[-3L, ])
  fit <- ridge_fit(mpg ~ wt, mtcars, lambda = 1)
  expect_equal(dplyr::pull(predict(fit, table), ".pred"), replace(unname(predict(fit, mtcars)), 3L, NA))
})
