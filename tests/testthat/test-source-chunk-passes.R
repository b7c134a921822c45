test_that("random problems give in chunks what they give in memory", {
  for (seed in 1:40) expect_lte(max(chunked_errors(seed)), 1, label = paste("seed", seed))
})

test_that("an interrupt ends a fit on an endless source promptly, and the next fit works", {
  skip_on_os("windows")
  outcome <- in_new_process(function() {
    chunk <- as.data.frame(matrix(rnorm(4e6), ncol = 400L))
    system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
    time <- system.time(ended <- tryCatch(cv_ridge(V1 ~ ., function(reset) chunk), interrupt = class))
    list(ended, time[["elapsed"]], coef(ridge_fit(mpg ~ wt, mtcars), s = 5))
  }, timeout = 120)
  expect_true("interrupt" %in% outcome[[1L]])
  expect_lt(outcome[[2L]], 5)
  expect_digits(outcome[[3L]], c(34.9615449, -4.62224568))
})

test_that("summaries too large for a limit on memory are an error, and R goes on working", {
  skip_if_not(Sys.info()[["sysname"]] == "Linux", "the limit is set with Linux's prlimit")
  outcome <- in_new_process(function() {
    chunk <- as.data.frame(matrix(rnorm(3e6), ncol = 1000L))
    # A thousand folds of a thousand columns take 8 GB. This is `ulimit -v`, at 1 GB above what is in use.
    in_use <- scan("/proc/self/statm", quiet = TRUE)[1L] * 4096
    limit <- function(bytes) stopifnot(system(sprintf("prlimit --pid %d --as=%.0f:", Sys.getpid(), bytes)) == 0L)
    limit(in_use + 1e9)
    ended <- tryCatch(cv_ridge(V1 ~ ., function(reset) chunk, nfolds = 1000, threads = 2), error = class)
    # malloc() keeps the addresses that it was given back.
    limit(in_use + 2e9)
    list(ended, coef(ridge_fit(mpg ~ wt, mtcars), s = 5))
  }, timeout = 120)
  expect_true("exactridge_error_memory" %in% outcome[[1L]])
  expect_digits(outcome[[2L]], c(34.9615449, -4.62224568))
})
