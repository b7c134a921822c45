test_that("PostgreSQL's real, boolean, padded, enumerated and date columns are predicted as when collected", {
  for (as_text in 0:1) {
    connection <- local_postgres(BoolsAsChar = as_text)
    DBI::dbExecute(connection, "CREATE TYPE pg_temp.mood AS ENUM ('sad', 'glad')")
    table <- query_table(connection, paste(
      "SELECT sin(i) AS y, (1000 + sin(i))::real AS x, NULLIF(i % 3, 2) = 0 AS flag,",
      "repeat('a', i % 4 + 1)::char(5) AS code, (ARRAY['sad', 'glad'])[i % 2 + 1]::pg_temp.mood AS mood,",
      "DATE '2020-01-01' + i % 5 AS day FROM generate_series(1, 60) i"
    ))
    expect_same_predictions(ridge_fit(y ~ x + flag + code + mood + factor(day), table, lambda = 1), table)
  }
  connection <- local_postgres(BoolsAsChar = 0L)
  table <- query_table(connection, "SELECT i AS x, i % 2 = 0 AS flag FROM generate_series(1, 9) i")
  expect_same_predictions(ridge_fit(as.matrix(dplyr::collect(table)), sin(1:9), lambda = 1), table)
})

test_that("a lazy table's levels are compared as R compares them", {
  connection <- local_sqlite()
  DBI::dbExecute(connection, "CREATE TABLE t (y REAL, g TEXT COLLATE NOCASE)")
  DBI::dbExecute(connection, "INSERT INTO t VALUES (1, 'a'), (2, 'A'), (4, 'b'), (8, NULL)")
  table <- dplyr::tbl(connection, "t")
  expect_same_predictions(ridge_fit(y ~ g, table, lambda = 1), table)
  with_missing <- ridge_fit(y ~ g, transform(dplyr::collect(table), g = addNA(g)), lambda = 1)
  expect_same_predictions(with_missing, table)
  computed <- dplyr::mutate(table, g = .data$y * 2)
  expect_same_predictions(ridge_fit(y ~ g, transform(dplyr::collect(computed), g = factor(g)), lambda = 1), computed)
  unseen <- predict(ridge_fit(y ~ g, data.frame(y = 1:2, g = factor(c("a", "b"))), lambda = 1), table)
  expect_identical(is.na(dplyr::pull(unseen, ".pred")), c(FALSE, TRUE, FALSE, TRUE))
})

test_that("what a lazy table cannot give is refused", {
  data <- transform(mtcars, time = .POSIXct(cyl * 3600, "UTC"), label = letters[gear])
  connection <- local_duckdb()
  for (table in list(copy_table(connection, data), arrow::arrow_table(data))) {
    lazily <- function(formula, table, ...) predict(ridge_fit(formula, data, lambda = 1), table, ...)
    expect_refused(lazily(mpg ~ factor(time), table), "not `factor\\(time\\)`", "unavailable")
    expect_refused(lazily(mpg ~ wt, table, newoffset = 1), "no `newoffset`")
    expect_refused(lazily(mpg ~ wt, dplyr::mutate(table, wt = .data$label)), "must be numeric", "data")
    expect_refused(lazily(mpg ~ label, dplyr::mutate(table, label = .data$wt)), "is numeric, so cannot hold", "data")
  }
})

test_that("a fit whose columns have no names takes a lazy table's by position", {
  table <- copy_table(local_sqlite(), data.frame(V3 = mtcars$wt, V2 = mtcars$hp, V1 = mtcars$disp))
  fit <- ridge_fit(unname(cars_x), cars_y, lambda = 1)
  expect_close(dplyr::pull(predict(fit, table), ".pred"), predict(fit, cars_x))
})

test_that("a simulated table shows the model's SQL", {
  skip_if_not_installed("dbplyr")
  table <- dbplyr::lazy_frame(wt = 1, cyl = 4, con = dbplyr::simulate_postgres())
  lazy <- predict(ridge_fit(mpg ~ wt + factor(cyl), mtcars, lambda = 1), table)
  expect_match(dbplyr::sql_render(lazy), "float8(CAST(`wt` AS TEXT)) *", fixed = TRUE)
})

test_that("an `offset` argument that names a column is read from the lazy table", {
  table <- copy_table(local_sqlite(), mtcars)
  expect_same_predictions(ridge_fit(mpg ~ wt, table, offset = qsec, lambda = 1), table)
  expect_same_predictions(ridge_fit(carb ~ wt, mtcars, "poisson", offset = am, lambda = 1), table, type = "response")
  for (fit in list(ridge_fit(mpg ~ wt, mtcars, offset = log(qsec)), ridge_fit(cars_x, cars_y, offset = cars_y / 2))) {
    expect_refused(predict(fit, table, s = 1), "offset must be a column", "unavailable")
  }
})

test_that("long identifiers stay apart in chunks and in lazy tables, or are refused", {
  query <- "SELECT sin(i) AS y, 1234567890123450 + i % 3 AS id, 9007199254740992 + i % 4 AS longer FROM range(40) r(i)"
  for (bigint in c("numeric", "integer64")) {
    table <- query_table(local_duckdb(bigint = bigint), query)
    for (formula in c(y ~ factor(id), y ~ factor(longer))) expect_same_fit(formula, table)
    expect_same_predictions(ridge_fit(y ~ factor(id), table, lambda = 1), table)
    expect_refused(predict(ridge_fit(y ~ factor(longer), table, lambda = 1), table), "Collect it first", "unavailable")
  }
})
