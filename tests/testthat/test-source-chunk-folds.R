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

test_that("short chunks leave no fold empty", {
  for (size in c(1L, 3L, 7L)) {
    expect_identical(cv_ridge(mpg ~ wt, in_chunks(mtcars, size))$nfolds, 10L)
    sizes <- Reduce(\(sizes, k) sizes + tabulate(draw_even_folds(size, sizes, k), 10L), 1:33, numeric(10L))
    expect_identical(diff(range(sizes)), 1)
  }
})

test_that("groups are divided evenly among the folds, as they are in memory", {
  data <- transform(stored, ten = rep(1:10, 60L), many = rep(letters[1:25], each = 24L))[-(1:50), ]
  for (seed in 1:3) {
    run <- function(data, ...) withr::with_seed(seed, cv_ridge(y ~ near + z, data, lambda = 1, ...))
    expect_identical(run(in_chunks(data, 70L), groups = ten)$nfolds, 10L)
    expect_close(run(in_chunks(data, 70L), groups = ten)$cvm, run(data, foldid = ten)$cvm)
    expect_close(run(in_chunks(data, 70L), groups = many)$cvm, run(data, groups = many)$cvm)
  }
  expect_refused(cv_ridge(y ~ z, in_chunks(data, 70L), groups = ten, nfolds = 11), "number of groups, 10, not 11")
  expect_refused(cv_ridge(y ~ z, in_chunks(data, 70L), foldid = cbind(ten, part)), "must be a vector")
})

test_that("too many groups to list are hashed", {
  data <- withr::with_seed(1, data.frame(x = rnorm(24000L), y = rnorm(24000L), id = rep(1:12000, 2L)))
  cv <- withr::with_seed(1, cv_ridge(y ~ x, in_chunks(data, 5000L), groups = id, lambda = 1))
  folds <- engine_hash_folds(as.character(data$id), withr::with_seed(1, draw_seed()), 10L)
  expect_close(cv$cvsd, cv_ridge(y ~ x, data, foldid = folds, lambda = 1)$cvsd)
})
