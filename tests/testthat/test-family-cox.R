skip_if_not_installed("survival")

test_that("times that differ only by rounding are ties, as in coxph", {
  times <- c(0.3, 0.1 + 0.2, 0.1 + 0.2, 0.5, 0.5, 0.9)
  x <- c(0, 1, 1, 0, 1, 0)
  for (unit in 2^c(-40, 0, 40)) {
    y <- survival::Surv(times * unit)
    expect_digits(coef(ridge_fit(y ~ x, family = "cox", lambda = 0)), 0.871327, 6L)
  }
  data <- simulate_family("cox", 200L, 3L)
  for (unit in c(0.01, 1000)) {
    blur <- withr::with_seed(1, runif(200L, 0, 1e-8)) * max(unit, 1)
    y <- survival::Surv(data$y[, "time"] * unit + blur, data$y[, "status"])
    for (ties in c("efron", "breslow")) {
      expected <- coef(survival::coxph(y ~ data$x, ties = ties, eps = 1e-11))
      for (x in list(data$x, Matrix::Matrix(data$x, sparse = TRUE))) {
        expect_close(coef(ridge_fit(x, y, "cox", 0, ties = ties)), expected, 1e-6)
      }
    }
  }
})

test_that("a huge time does not make ties of the others, and rounding around zero does", {
  fit <- function(times) coef(ridge_fit(cars_x, survival::Surv(times, mtcars$am), "cox", 1))
  expect_identical(fit(c(1:31, 1e12)), fit(1:32))
  expect_identical(fit(c(0, 0.1 + 0.2 - 0.3, 3:32)), fit(c(0, 0, 3:32)))
})

test_that("coxph's special terms are refused, however they are spelt", {
  data <- transform(mtcars, id = cyl)
  data$made <- survival::frailty(data$id)
  alias <- survival::frailty.t
  terms <- c(
    "frailty.gaussian(id)", "frailty.gamma(id)", "survival::frailty(id)", "survival:::cluster(id)", "tt(hp)",
    "survival::pspline(hp)", "survival::ridge(hp, qsec)", "hp:cluster(id)", "alias(id)", "I(alias(id))", "made"
  )
  for (term in terms) {
    formula <- reformulate(c("wt", term), quote(survival::Surv(mpg, am)))
    for (sparse in c(FALSE, TRUE)) expect_refused(ridge_fit(formula, data, "cox", 1, sparse = sparse), "not supported")
  }
})

test_that("strata whose labels collide stay apart", {
  data <- transform(mtcars, a = c("1", "1.1"), b = rep(c("1.1", "1"), each = 2L))
  strata <- survival::strata
  formula <- survival::Surv(mpg, am) ~ wt + strata(a) + strata(b)
  expected <- coef(survival::coxph(formula, data, eps = 1e-11))
  expect_close(coef(ridge_fit(formula, data, "cox", 0)), expected, 1e-6)
})

test_that("Cox's covariance inverts the penalised information, on tall, collinear and wide data", {
  for (shape in list(c(60, 5, 1), c(60, 12, 1e4), c(30, 50, 1))) {
    data <- simulate_family("cox", shape[1L], shape[2L], condition = shape[3L])
    fit <- ridge_fit(data$x, data$y, "cox", 0.5, standardize = FALSE)
    hessian <- oracle_derivatives("cox", data$y, predict(fit), rep(1, shape[1L]))$hessian
    expect_close(vcov(fit), solve(crossprod(data$x, hessian %*% data$x) + diag(0.5, shape[2L])))
  }
  twins <- suppressMessages(ridge_fit(cbind(cars_x, cars_x[, 1L]), survival::Surv(cars_y, mtcars$am), "cox", 0))
  expect_identical(unname(is.na(diag(vcov(twins)))), c(TRUE, FALSE, FALSE, TRUE))
})

test_that("a column that is constant within each stratum has no effect, even without a penalty", {
  strata <- survival::strata
  expected <- coef(survival::coxph(survival::Surv(mpg, am) ~ wt + strata(vs), mtcars, eps = 1e-11))
  for (sparse in c(FALSE, TRUE)) {
    fit <- ridge_fit(survival::Surv(mpg, am) ~ wt + vs + strata(vs), mtcars, "cox", 0, sparse = sparse)
    expect_close(coef(fit), c(expected, 0), 1e-6)
  }
})

test_that("the covariance of many collinear columns is that of their span", {
  data <- simulate_family("cox", 600L, 100L, 0.5)
  rotation <- withr::with_seed(1, qr.Q(qr(matrix(rnorm(300L * 100L), 300L))))
  covariance <- function(x) vcov(ridge_fit(x, data$y, "cox", 2, standardize = FALSE), type = "sampling")
  expect_close(covariance(tcrossprod(data$x, rotation)), rotation %*% tcrossprod(covariance(data$x), rotation))
})

test_that("an interrupt promptly ends the decomposition of a large information matrix", {
  skip_on_os("windows")
  skip_on_cran()
  delay <- in_new_process(function(large_problem) {
    fit <- do.call(ridge_fit, c(large_problem("cox", FALSE, 2600L, 2500L), lambda = 1e7))
    system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
    start <- Sys.time()
    tryCatch(repeat vcov(fit), interrupt = identity)
    as.numeric(Sys.time() - start, units = "secs") - 1
  }, list(large_problem), timeout = 120)
  expect_lt(delay, 1)
})
