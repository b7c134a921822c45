stored <- withr::with_seed(1, {
  n <- 600L
  data <- data.frame(
    `x "1"` = rnorm(n) + 1e6, big = round(runif(n) * 1e12), kind = sample(c("b", "it's", "c"), n, TRUE),
    code = sample(c(2, 10, 33), n, TRUE), w = rpois(n, 2), part = sample(5L, n, TRUE), unused = "text",
    check.names = FALSE
  )
  data$near <- data$`x "1"` - 1e6 + 1e-6 * rnorm(n)
  data$y <- data$near + (data$kind == "c") + rnorm(n)
  data$z <- rnorm(n)
  data$kind[n - 0:2] <- "a"
  data$near[1:45] <- NA
  data
})
stored_formula <- y ~ `x "1"` + near + big + kind * log(code) + factor(code) + offset(z)

in_chunks <- function(data, size) {
  pieces <- c(list(data[0L, ]), split(data, (seq_len(nrow(data)) - 1L) %/% size), list(data[0L, ]))
  position <- 0L
  function(reset = FALSE) {
    position <<- if (reset) 0L else position + 1L
    if (!reset && position <= length(pieces)) pieces[[position]]
  }
}

expect_as_in_memory <- function(source) {
  run <- function(data) do.call(cv_ridge, list(stored_formula, data, weights = quote(w), foldid = quote(part)))
  expected <- run(stored)
  cv <- run(source)
  expect_identical(cv$fit$predictors, expected$fit$predictors)
  expect_close(cv$lambda, expected$lambda, 1e-12)
  expect_close(cv$cvm, expected$cvm)
  expect_close(cv$cvsd, expected$cvsd)
  expect_close(coef(cv, s = 1e-7), coef(expected, s = 1e-7))
  expect_close(c(logLik(cv), nobs(cv)), c(logLik(expected), nobs(expected)))
  expect_output(print(cv), "45 observations deleted")
}

expect_lazy_predictions <- function(source) {
  fit <- ridge_fit(y ~ `x "1"` + near + kind + factor(code) + offset(z), stored, lambda = 3)
  lazy <- predict(fit, source)
  expect_true(is_lazy(lazy))
  rows <- as.data.frame(dplyr::collect(lazy))
  expect_equal(rows$.pred, unname(predict(fit, rows)), tolerance = 1e-7)
  thirds <- ridge_fit(y ~ factor(third), cbind(stored, third = stored$code / 3), lambda = 3)
  rows <- as.data.frame(dplyr::collect(predict(thirds, dplyr::mutate(source, third = .data$code / 3))))
  expect_equal(rows$.pred, unname(predict(thirds, rows)), tolerance = 1e-7)
}

test_that("chunks give the in-memory result, however they are cut or ordered", {
  expect_as_in_memory(in_chunks(stored, 40L))
  expect_as_in_memory(in_chunks(stored[rev(seq_len(nrow(stored))), ], 7L))
  expect_as_in_memory(in_chunks(replace(stored, "big", list(bit64::as.integer64(stored$big))), 250L))
})

test_that("ill-conditioned, extreme and many-response chunks keep the promise", {
  reference <- split(utils::read.csv(test_path("fixtures", "tecator-coefficients.csv")), ~lambda)
  fit <- ridge_fit(fat ~ ., in_chunks(tecator, 30L))
  for (part in reference) expect_close(coef(fit, s = part$lambda[1L]), part$estimate)
  data <- transform(mtcars, wt = wt * 1e150, hp = hp * 1e-150 * (seq_len(32L) > 8L), w = 10^rep(c(-3, 5), each = 16L))
  both <- lapply(list(data, in_chunks(data, 8L)), function(data) {
    cv_ridge(cbind(mpg, qsec) ~ wt + hp, data, weights = w, subset = cyl > 4, method = "reml")
  })
  expect_close(predict(both[[2L]], data, s = 9), predict(both[[1L]], data, s = 9))
  expect_close(min(both[[2L]]$cvm), min(both[[1L]]$cvm))
  summaries <- lapply(list(mtcars, in_chunks(mtcars, 5L)), function(data) summary(ridge_fit(mpg ~ ., data, lambda = 0)))
  expect_close(summaries[[2L]]$coefficients, summaries[[1L]]$coefficients)
})

test_that("folds come from the seed, and groups stay together however the rows arrive", {
  run <- function(seed, data, size, ...) {
    withr::with_seed(seed, cv_ridge(y ~ near + z, in_chunks(data, size), lambda = 1, ...)$cvm)
  }
  expect_identical(run(1, stored, 50L), run(1, stored, 50L))
  expect_false(run(1, stored, 50L) == run(2, stored, 50L))
  grouped <- function(...) run(1, ..., groups = big %% 37, nfolds = 4)
  expect_close(grouped(stored, 50L), grouped(stored[order(stored$z), ], 170L), 1e-12)
  counts <- tabulate(engine_hash_folds(as.character(1:10000), 1L, 10L))
  expect_gt(stats::chisq.test(counts)$p.value, 0.001)
})

test_that("drawn folds are of equal size, and independent of the row, its neighbour and the seed", {
  drawn <- vapply(1:2, function(seed) engine_draw_folds(100000L, seed, 10L), integer(100000L))
  expect_identical(tabulate(drawn[, 1L]), rep(10000L, 10L))
  others <- list(drawn[, 2L], c(drawn[-1L, 1L], 1L), rep_len(1:10, 100000L), rep(1:100, each = 1000L))
  for (other in others) expect_gt(stats::chisq.test(drawn[, 1L], other)$p.value, 0.001)
})

test_that("terms that depend on the whole data are refused by name, and pinned ones are right", {
  chunks <- in_chunks(transform(mtcars, gear = factor(gear)), 10L)
  own <- function(x) x - mean(x)
  refused <- list(
    mpg ~ poly(wt, 2), mpg ~ scale(wt), mpg ~ splines::ns(wt, 3), mpg ~ I(wt - mean(wt)), mpg ~ own(wt),
    mpg ~ cut(wt, 3), mpg ~ as.numeric(gear), mpg ~ I(wt * 1:2), mpg ~ as.numeric(factor(cyl))
  )
  for (formula in refused) {
    expect_error(ridge_fit(formula, chunks), deparse(formula[[3L]]), fixed = TRUE, class = "exactridge_error")
  }
  centre <- 3
  pinned <- mpg ~ poly(wt, 2, raw = TRUE) + splines::ns(hp, knots = 150, Boundary.knots = c(50, 340)) +
    I(drat - centre) + cut(qsec, c(0, 17, 19, 30)) + I(cyl %in% c(4, 8))
  expect_close(predict(ridge_fit(pinned, chunks), mtcars, s = 2), predict(ridge_fit(pinned, mtcars), mtcars, s = 2))
})

test_that("what chunks cannot give is refused, and a failing source gives its own error", {
  chunks <- in_chunks(mtcars, 10L)
  expect_refused(ridge_fit(am ~ wt, chunks, "binomial"), "only as gaussian")
  expect_refused(cv_ridge(mpg ~ wt, chunks, method = "loo"), "needs rows in memory", "needs_rows")
  expect_refused(residuals(ridge_fit(mpg ~ wt, chunks)), "from chunks", "needs_rows")
  expect_refused(ridge_fit(mpg ~ wt, chunks, weights = cars_weights), "must come from the columns")
  expect_refused(ridge_fit(mpg ~ ., in_chunks(cbind(mtcars, id = rownames(mtcars)), 4L)), "identifier", "data")
  changing <- function(change) {
    function(reset) {
      chunk <- chunks(reset)
      if (!reset && identical(nrow(chunk), 2L)) change(chunk) else chunk
    }
  }
  expect_error(ridge_fit(mpg ~ wt, changing(function(chunk) stop("The disk is gone"))), "The disk is gone")
  expect_refused(ridge_fit(mpg ~ wt, changing(function(chunk) transform(chunk, wt = "1,5"))), "decimal comma", "data")
})

test_that("Arrow datasets, tables and queries are read", {
  skip_if_not_installed("arrow")
  folders <- replicate(3L, withr::local_tempdir(.local_envir = testthat::teardown_env()))
  arrow::write_dataset(stored, folders[1L], max_rows_per_file = 250L, max_rows_per_group = 100L)
  arrow::write_dataset(stored, folders[2L], partitioning = "part")
  readr::write_csv(stored, file.path(folders[3L], "data.csv"))
  query <- dplyr::filter(arrow::open_dataset(folders[1L]), .data$w >= 0)
  for (source in c(lapply(folders[1:2], arrow::open_dataset), list(arrow::arrow_table(stored), query))) {
    expect_as_in_memory(source)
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

test_that("database tables are read, and no cursor is left open", {
  for (package in c("dbplyr", "RSQLite", "duckdb", "arrow")) skip_if_not_installed(package)
  for (driver in list(RSQLite::SQLite(), duckdb::duckdb())) {
    connection <- DBI::dbConnect(driver)
    DBI::dbWriteTable(connection, "my table", stored)
    table <- dplyr::tbl(connection, "my table")
    expect_as_in_memory(table)
    expect_lazy_predictions(table)
    expect_refused(ridge_fit(y ~ log(w), table), "must be finite", "data")
    expect_refused(predict(ridge_fit(y ~ log(code), table), table, s = 1), "`log\\(code\\)`", "unavailable")
    expect_silent(DBI::dbDisconnect(connection))
  }
})

test_that("Spark summarises each partition on its executor", {
  skip_if_not_installed("sparklyr")
  skip_if(Sys.getenv("SPARK_HOME") == "", "SPARK_HOME is not set; tools/test installs Spark")
  withr::local_dir(withr::local_tempdir())
  spark <- sparklyr::spark_connect("local[2]")
  withr::defer(sparklyr::spark_disconnect(spark))
  plain <- stats::setNames(stored, replace(names(stored), 1L, "x1"))
  table <- dplyr::rename(sparklyr::sdf_copy_to(spark, plain, "stored", repartition = 4L), `x "1"` = "x1")
  expect_as_in_memory(table)
  expect_lazy_predictions(table)
  drawn <- replicate(2L, withr::with_seed(1, cv_ridge(y ~ near, table, lambda = 1)$cvm))
  expect_close(drawn[1L], drawn[2L], 1e-12)
  expect_refused(ridge_fit(y ~ log(w), table), "must be finite", "data")
})
