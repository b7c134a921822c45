test_that("the engine's products and roots are R's", {
  a <- simulate(600L, 400L)$x
  expect_close(row_products(a), tcrossprod(a), 1e-14)
  gram <- tcrossprod(a[1:300, 1:200])
  root <- symmetric_root(gram * lower.tri(gram, diag = TRUE))
  expect_close(crossprod(root), gram, 1e-13)
  expect_identical(sum(rowSums(root^2) > 0), 200L)
})

test_that("an interrupt promptly ends the decomposition of a large information matrix", {
  skip_on_os("windows")
  skip_on_cran()
  delay <- in_new_process(function() {
    information <- toeplitz(0.9^(0:2499))
    system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
    start <- Sys.time()
    tryCatch(repeat asNamespace("exactridge")$symmetric_root(information), interrupt = identity)
    as.numeric(Sys.time() - start, units = "secs") - 1
  }, timeout = 120)
  expect_lt(delay, 1)
})
