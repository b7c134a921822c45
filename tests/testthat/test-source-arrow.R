test_that("Arrow datasets, tables and queries are read", {
  skip_if_not_installed("arrow")
  folders <- replicate(3L, withr::local_tempdir(.local_envir = testthat::teardown_env()))
  arrow::write_dataset(stored, folders[1L], max_rows_per_file = 250L, max_rows_per_group = 100L)
  arrow::write_dataset(stored, folders[2L], partitioning = "part")
  readr::write_csv(stored, file.path(folders[3L], "data.csv"))
  query <- dplyr::filter(arrow::open_dataset(folders[1L]), .data$w >= 0)
  for (source in c(lapply(folders[1:2], arrow::open_dataset), list(arrow::arrow_table(stored), query))) {
    expect_as_in_memory(source)
    expect_logistic_as_in_memory(source)
  }
  expect_close(
    coef(ridge_fit(y ~ near + kind, arrow::open_csv_dataset(folders[3L])), s = 1),
    coef(ridge_fit(y ~ near + kind, stored), s = 1)
  )
  expect_lazy_predictions(query)
})

test_that("NaN in a column that Arrow calls complete is missing, as it is in R", {
  skip_if_not_installed("arrow")
  for (rows in c(50L, 500L)) {
    data <- stored[50L + seq_len(rows), c("y", "z", "near")]
    data$z[3L] <- NaN
    arrow::write_parquet(data, file <- withr::local_tempfile())
    for (source in list(arrow::open_dataset(file), arrow::read_parquet(file))) {
      expect_close(coef(ridge_fit(y ~ ., source, lambda = 0)), coef(lm(y ~ ., data)))
    }
  }
})

test_that("a reader is read once, or refused", {
  for (package in c("arrow", "duckdb", "dbplyr")) skip_if_not_installed(package)
  pieces <- lapply(unname(split(mtcars, rep(1:4, each = 8L))), arrow::record_batch)
  reader <- function() arrow::RecordBatchReader$create(batches = pieces)
  cars <- copy_table(local_duckdb(), mtcars)
  for (source in list(reader, \() arrow::to_arrow(cars), \() arrow::map_batches(reader(), identity))) {
    expect_same_fit(mpg ~ factor(cyl), dplyr::filter(source(), .data$wt > 2), mtcars[mtcars$wt > 2, ])
    expect_same_fit(mpg ~ wt, source(), mtcars)
    expect_refused(ridge_fit(mpg ~ factor(cyl), source()), "32 rows and then 0", "data")
  }
  expect_same_predictions(ridge_fit(mpg ~ wt + factor(cyl), mtcars, lambda = 1), reader())
})

test_that("scanners, and unused or empty columns of any type, give the collected result or a classed error", {
  skip_if_not_installed("arrow")
  data <- data.frame(first = 1:32)
  data$when <- as.POSIXlt(.POSIXct(1:32))
  data[names(mtcars)] <- mtcars
  arrow::write_parquet(data, parquet <- withr::local_tempfile())
  readr::write_csv(cbind(mtcars, empty = NA), csv <- withr::local_tempfile(), na = "")
  scanner <- arrow::Scanner$create(arrow::open_dataset(parquet))
  for (source in list(arrow::open_dataset(parquet), arrow::arrow_table(data), scanner, arrow::open_csv_dataset(csv))) {
    expect_same_fit(mpg ~ wt + factor(cyl), source, mtcars)
  }
  expect_same_fit(mpg ~ wt + is.na(empty), arrow::open_csv_dataset(csv))
  expect_refused(ridge_fit(mpg ~ ., arrow::open_csv_dataset(csv)), "`empty` has 32 missing values", "data")
  expect_refused(ridge_fit(mpg ~ when, arrow::open_dataset(parquet)), "`when` must be a vector", "data")
  expect_refused(ridge_fit(mpg ~ wt, arrow::Array$create(1:3)), "not an Arrow Array")
  expect_refused(predict(ridge_fit(mpg ~ wt, mtcars, lambda = 1), scanner), "not an Arrow Scanner")
  dataset <- arrow::open_dataset(parquet)
  unlink(parquet)
  expect_refused(ridge_fit(mpg ~ wt, dataset), "could not be read", "data")
})

test_that("a 64-bit column is integer only if all of it is small", {
  skip_if_not_installed("arrow")
  data <- transform(mtcars, a = bit64::as.integer64(c(hp[1:16] * 1e3, hp[17:32] * 1e8)))
  arrow::write_parquet(data, file <- withr::local_tempfile(), chunk_size = 16L)
  expect_silent(expect_same_fit(mpg ~ I(a * a), arrow::open_dataset(file)))
})

test_that("one seed gives the same folds through Arrow's scanner", {
  skip_if_not_installed("arrow")
  data <- withr::with_seed(1, data.frame(x = rnorm(4e4), y = rnorm(4e4), part = sample(20L, 4e4, TRUE)))
  open <- function(format) {
    folder <- withr::local_tempdir(.local_envir = teardown_env())
    arrow::write_dataset(data, folder, format, partitioning = "part")
    arrow::open_dataset(folder, format = format)
  }
  dataset <- open("parquet")
  for (source in list(dataset, dplyr::filter(dataset, .data$x > -1), open("csv"))) {
    runs <- replicate(4L, withr::with_seed(1, cv_ridge(y ~ x + part, source, lambda = 1)$cvsd))
    expect_length(unique(runs), 1L)
  }
})
