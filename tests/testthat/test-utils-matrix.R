test_that("the engine's products are R's", {
  a <- simulate(600L, 400L)$x
  expect_close(row_products(a), tcrossprod(a), 1e-14)
})
