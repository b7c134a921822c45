test_that("least squares takes the cheapest route that is accurate enough", {
  tall <- simulate(2000L, 20L)
  wide <- simulate(30L, 200L)
  expect_identical(routes_of(ridge_fit(tall$x, tall$y)), "cross, band")
  expect_identical(routes_of(ridge_fit(tall$x, tall$y, lambda = 1)), "cross, cholesky")
  expect_identical(routes_of(ridge_fit(tall$x, tall$y, model = FALSE)), "factor, band")
  expect_identical(routes_of(ridge_fit(wide$x, wide$y)), "diagonal, band")
  expect_identical(routes_of(cv_ridge(tall$x, tall$y)), "cross, band, separate splits")
  expect_identical(routes_of(cv_ridge(tall$x, tall$y, method = "loo")), "cross, eigen")
  expect_identical(routes_of(cv_ridge(wide$x, wide$y, method = "reml")), "diagonal, eigen")
  collinear <- simulate(2000L, 20L, 1e9)
  expect_identical(routes_of(ridge_fit(collinear$x, collinear$y)), "factor, svd")
})

test_that("large data iterate where that is cheaper", {
  wide <- simulate(500L, 8000L)
  expect_identical(routes_of(cv_ridge(wide$x, wide$y)), "diagonal, band, projection")
  sparse <- large_problem("gaussian", TRUE, 30000L, 9000L)
  expect_identical(routes_of(ridge_fit(sparse$x, sparse$y, lambda = 1e4)), "diagonal, krylov")
  expect_identical(
    routes_of(ridge_fit(sparse$x, sparse$y > 0.5, "binomial", 1e4)), "newton, columns, diagonal hessian"
  )
})

test_that("likelihoods use principal components only where the columns are dependent", {
  tall <- simulate_family("poisson", 200L, 5L)
  expect_identical(routes_of(ridge_fit(tall$x, tall$y, "poisson")), "newton, columns, full hessian")
  twins <- cbind(tall$x, tall$x[, 1L])
  expect_route(suppressMessages(ridge_fit(twins, tall$y, "poisson", 0)), "components")
  wide <- simulate_family("cox", 30L, 80L)
  expect_identical(routes_of(cv_ridge(wide$x, wide$y, "cox")), "newton, components, full hessian, separate splits")
  expect_route(cv_ridge(tall$x, tall$y, "poisson"), "splits together")
})

test_that("a forced route is the one that runs", {
  data <- simulate(200L, 10L)
  methods <- c(factor = "factor", eigen = "eigen", orthogonal = "svd", iterative = "krylov", projection = "projection")
  for (forced in names(methods)) expect_route(cv_ridge(data$x, data$y), methods[[forced]], forced)
  classes <- data$y > median(data$y)
  expect_route(ridge_fit(data$x, classes, "binomial", 1), "components", "orthogonal")
  expect_route(ridge_fit(data$x, classes, "binomial", 1), "diagonal hessian", "iterative")
})

test_that("the random problems of the property tests reach every method of least squares", {
  reached <- function(seed, forced) {
    case <- random_case(seed)
    routes_of(suppressWarnings(fit_case(cv_ridge, case, lambda = case$lambda, foldid = case$foldid)), forced)
  }
  methods <- table(unlist(strsplit(unlist(lapply(routes, \(forced) lapply(1:70, reached, forced))), ", ")))
  expect_gte(min(methods[c("cross", "factor", "diagonal", "cholesky", "band", "eigen", "svd", "projection")]), 10L)
})
