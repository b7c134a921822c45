test_that("a forked child fits after its parent has", {
  skip_on_os("windows")
  agrees <- in_new_process(function() {
    x <- matrix(rnorm(2e6), ncol = 40L)
    fit <- function(...) cv_ridge(x, x[, 1L]^2, foldid = rep_len(1:5, nrow(x)), threads = 2)$cvm
    parent <- fit()
    vapply(parallel::mclapply(1:2, fit, mc.cores = 2L), identical, NA, parent)
  }, timeout = 120)
  expect_identical(agrees, c(TRUE, TRUE))
})

test_that("an interrupt ends a long fit as an R interrupt, and the next fit works", {
  skip_on_os("windows")
  outcome <- in_new_process(function() {
    x <- matrix(rnorm(2500^2), 2500L)
    interrupted <- function(...) {
      system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
      tryCatch(repeat cv_ridge(x, x[, 1L], ...), interrupt = function(condition) "interrupted")
    }
    list(interrupted(repeats = 1000), interrupted(method = "loo"), coef(ridge_fit(mpg ~ wt, mtcars), s = 5))
  }, timeout = 120)
  expect_identical(outcome[1:2], list("interrupted", "interrupted"))
  expect_digits(outcome[[3L]], c(34.9615449, -4.62224568))
})

test_that("an interrupt promptly ends a fit of any family and storage, and of many classes", {
  skip_on_os("windows")
  cases <- c(
    lapply(every_family, list, FALSE, 20000L, 300L), lapply(every_family, list, TRUE, 50000L, 20000L),
    list(list("multinomial", FALSE, 10000L, 2L, 100L), list("multinomial", FALSE, 10000L, 2L, 200L))
  )
  delays <- in_new_process(function(large_problem, cases) {
    vapply(cases, function(case) {
      problem <- c(do.call(large_problem, case), repeats = 20)
      delay <- function(alpha) {
        system(sprintf("(sleep 0.4; kill -INT %d)", Sys.getpid()), wait = FALSE)
        system.time(tryCatch(repeat do.call(cv_ridge, c(problem, alpha = alpha)), interrupt = identity), FALSE)[[3L]]
      }
      max(delay(NULL), delay(1))
    }, 0)
  }, list(large_problem, cases), timeout = 300)
  # Left alone, the slowest of these would run for hours.
  expect_lt(max(delays), 10)
})

test_that("under a cap on memory, a fit of any family and storage runs or is refused, and R lives on", {
  skip_if_not(nzchar(Sys.which("prlimit")), "the cap is set by Linux's prlimit")
  skip_on_cran()
  cases <- c(lapply(every_family, list, FALSE, 1e6, 3L), lapply(every_family, list, TRUE, 5000L, 3e5))
  outcomes <- in_new_process(function(large_problem, cases) {
    cap <- function(bytes) system2("prlimit", c("--pid", Sys.getpid(), paste0("--as=", bytes, ":")))
    unlist(lapply(cases, function(case) {
      problem <- do.call(large_problem, case)
      mapply(spare = c(3e8, 6e8, 15e8, 3e8, 6e8), alpha = list(NULL, NULL, NULL, 1, 1), FUN = function(spare, alpha) {
        gc()
        cap(format(scan("/proc/self/statm", quiet = TRUE)[1L] * 4096 + spare, scientific = FALSE))
        on.exit(cap("unlimited"))
        setTimeLimit(elapsed = 1, transient = TRUE)
        on.exit(setTimeLimit(), add = TRUE, after = FALSE)
        tryCatch(
          class(do.call(cv_ridge, c(problem, nfolds = 3, threads = 2, alpha = alpha))),
          exactridge_error_memory = function(error) "refused", error = conditionMessage
        )
      })
    }))
  }, list(large_problem, cases), timeout = 300)
  expect_setequal(sub("reached elapsed time limit", "cv_ridge", outcomes), c("cv_ridge", "refused"))
})

test_that("a lazy vector that cannot produce its values is an error, not a crash", {
  skip_if_not(file.exists("/proc/self/statm"), "other systems may grant the memory")
  # R would need 8 petabytes to write this sequence out.
  message <- in_new_process(function() {
    predict_rows <- utils::getFromNamespace("engine_predict", "exactridge")
    tryCatch(predict_rows(list(blocks = list(1:1e15), nrow = 1L), 0, 1), exactridge_error_data = conditionMessage)
  })
  expect_match(message, "lazily loaded column")
})

test_that("a progress bar appears on long work, but not when knitting", {
  withr::local_options(cli.progress_show_after = 0, cli.dynamic = FALSE)
  bars <- function() {
    monitor <- new_progress_monitor()
    on.exit(monitor$close())
    before <- cli::cli_progress_num()
    for (tick in 1:20) expect_true(monitor$tick(tick / 40, tick))
    cli::cli_progress_num() - before
  }
  expect_identical(suppressMessages(bars()), 1L)
  expect_identical(withr::with_options(list(knitr.in.progress = TRUE), bars()), 0L)
})

test_that("progress never goes back or stands at its end, and counts the models where the total is unknown", {
  record <- function(code) {
    seen <- NULL
    local_mocked_bindings(new_progress_monitor = function() {
      list(tick = function(share, models) is.matrix(seen <<- rbind(seen, c(share, models))), close = function() NULL)
    })
    force(code)
    list(share = seen[, 1L], models = seen[, 2L])
  }
  data <- simulate(8000L, 800L)
  direct <- record(cv_ridge(data$x, data$y, repeats = 4))$share
  expect_false(anyNA(direct[seq_len(0.7 * length(direct))]))
  expect_false(is.unsorted(direct, na.rm = TRUE) || is.unsorted(is.na(direct)))
  expect_gt(max(direct, na.rm = TRUE), 0.5)
  iterated <- record(cv_ridge(data$x[, 1:400], data$y > 3, "binomial"))
  expect_true(all(is.na(iterated$share)))
  expect_false(is.unsorted(iterated$models))
  expect_gt(max(iterated$models), 100)
})

test_that("a bar gives way to a count once the total is unknown", {
  withr::local_options(cli.progress_show_after = 0, cli.dynamic = FALSE)
  totals <- character()
  local_mocked_bindings(new_progress_bar = function(has_total) {
    totals <<- c(totals, if (has_total) "known" else "unknown")
    cli::cli_progress_bar(total = if (has_total) 100 else NA, current = FALSE, .auto_close = FALSE)
  })
  monitor <- new_progress_monitor()
  suppressMessages({
    for (tick in 1:25) monitor$tick(if (tick < 20) tick / 40 else NA, tick)
    monitor$close()
  })
  expect_identical(totals, c("known", "unknown"))
})

test_that("thread limits are respected", {
  withr::local_envvar(OMP_THREAD_LIMIT = NA, `_R_CHECK_LIMIT_CORES_` = NA)
  expect_identical(thread_count(3), 3L)
  expect_identical(withr::with_options(list(exactridge.threads = 1), thread_count()), 1L)
  expect_identical(withr::with_envvar(c(OMP_THREAD_LIMIT = "1"), thread_count(3)), 1L)
  expect_identical(withr::with_envvar(c(`_R_CHECK_LIMIT_CORES_` = "TRUE"), thread_count(3)), 2L)
})

test_that("a job too large for memory is refused with its size", {
  # Two hundred thousand columns that share one vector: a kernel of 320 GB from 2 MB of data.
  column <- rnorm(2e5)
  x <- list2DF(rep(list(column), 2e5))
  error <- expect_refused(ridge_fit(x, column), "needs about .*B of memory", "memory")
  expect_gt(error$bytes, 3e11)
})

test_that("many fits leak nothing, and garbage collection disturbs none", {
  skip_if_not(file.exists("/proc/self/statm"), "resident memory is read from Linux's /proc")
  outcome <- in_new_process(function() {
    x <- matrix(rnorm(6000), 200L)
    resident <- function(fits) {
      for (k in seq_len(fits)) predict(cv_ridge(x, x[, 1L]^2, nfolds = 3, keep = TRUE), x, s = 1)
      gc()
      scan("/proc/self/statm", quiet = TRUE)[2L] * 4096
    }
    # A leak grows in every stretch, whereas a table that doubles does so in one.
    growth <- median(diff(replicate(6L, resident(250L))))
    run <- function() {
      cv <- cv_ridge(x[1:9, 1:2], x[1:9, 3L], method = "loo", nlambda = 3, keep = TRUE)
      list(cv, predict(cv, x[1:2, 1:2], s = 1, se.fit = TRUE))
    }
    calm <- run()
    gctorture2(20L)
    tortured <- run()
    gctorture2(0L)
    list(growth = growth, is_same = identical(calm, tortured))
  })
  expect_lt(outcome$growth, 250 * 1e4)
  expect_true(outcome$is_same)
})
