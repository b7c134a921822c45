spectra <- as.matrix(tecator[1:100])

test_that("second differences on the Tecator spectra are exact, on the path and off it, tall or wide", {
  root <- differences(100L)
  for (rows in list(1:215, 1:40)) {
    weights <- rep_len(c(1, 3, 0.5), length(rows))
    fit <- ridge_fit(spectra[rows, ], tecator$fat[rows], weights = weights, penalty.matrix = crossprod(root))
    expect_close(fit$df[1L], 2, 1e-3)
    for (s in c(fit$lambda[c(1L, 50L)], 1e-3, 30)) {
      expect_close(coef(fit, s = s), oracle_structured(spectra[rows, ], tecator$fat[rows], s, root, weights = weights))
    }
  }
})

test_that("a singular penalty with a target has the right degrees of freedom, intervals and held-out errors", {
  case <- simulate(50L, 8L, condition = 10)
  root <- differences(8L) * rep(10^(0:7 / 2), each = 6L)
  x <- case$x * rep(10^(0:7 / 2), each = 50L)
  target <- 8:1 / 10^(0:7 / 2)
  fit <- ridge_fit(x, case$y, lambda = 3, penalty.matrix = crossprod(root), target = target)
  expect_close(coef(fit), oracle_structured(x, case$y, 3, root, target))
  design <- cbind(1, x)
  inverse <- chol2inv(chol(crossprod(design) + 3 * crossprod(cbind(0, root))))
  hat <- design %*% inverse %*% t(design)
  variance <- sum(residuals(fit)^2) / (50 - sum(diag(2 * hat - hat %*% hat)))
  expect_close(c(fit$df, hatvalues(fit)), c(sum(diag(hat)) - 1, diag(hat)))
  expect_close(vcov(fit), variance * inverse)
  expect_close(vcov(fit, type = "sampling"), variance * inverse %*% crossprod(design) %*% inverse)
  expect_close(summary(fit)$coefficients[, 2L], sqrt(variance * diag(inverse)))
  expect_close(predict(fit, x[1:3, ], se.fit = TRUE)$se.fit, sqrt(variance * diag(hat)[1:3]))
  expect_close(summary(fit)$loo, mean((residuals(fit) / (1 - diag(hat)))^2))
  expect_close(summary(fit)$r.squared, 1 - sum(residuals(fit)^2) / sum((case$y - mean(case$y))^2))
  expect_equal(summary(fit, s = 0)$coefficients, coef(summary(lm(case$y ~ x))), ignore_attr = TRUE)

  foldid <- rep(1:5, 10L)
  held_out <- numeric(50L)
  for (k in 1:5) {
    held_out[foldid == k] <- design[foldid == k, ] %*% oracle_structured(
      x[foldid != k, ], case$y[foldid != k], 3, root, target
    )
  }
  data <- data.frame(x, y = case$y, foldid)
  run <- function(data, ...) {
    cv_ridge(y ~ . - foldid, data, lambda = 3, penalty.matrix = crossprod(root), target = target, foldid = foldid, ...)
  }
  expect_close(run(data, keep = TRUE)$fit.preval, held_out)
  expect_close(ridge_assess(run(data))$predictions$predicted, held_out)
  for (cv in list(run(in_chunks(data, 20L)), run(data, sparse = TRUE), run(data, model = FALSE))) {
    expect_close(cv$cvm, mean((case$y - held_out)^2))
    expect_close(coef(cv, s = 0.1), oracle_structured(x, case$y, 0.1, root, target))
    expect_close(c(confint(cv), cv$fit$dev.ratio), c(confint(fit), fit$dev.ratio))
  }
})

test_that("every family is at the optimum of its penalised likelihood, with that curvature as its covariance", {
  penalty <- crossprod(differences(5L, 1L))
  for (family in likelihoods) {
    case <- simulate_family(family, 80L, 5L)
    target <- if (family == "multinomial") outer(1:5, -1:1) / 10 else 1:5 / 10
    fit <- ridge_fit(case$x, case$y, family, lambda = 7, penalty.matrix = penalty, target = target)
    outputs <- NCOL(target)
    ones <- family != "cox"
    design <- diag(outputs) %x% cbind(if (ones) 1, case$x)
    full <- diag(outputs) %x% (7 * if (ones) rbind(0, cbind(0, penalty)) else penalty)
    at <- oracle_derivatives(family, case$y, as.vector(predict(fit)), rep(1, 80L))
    inverse <- MASS::ginv(crossprod(design, at$hessian %*% design) + full)
    gradient <- crossprod(design, at$gradient) + full %*% as.vector(coef(fit) - rbind(if (ones) 0, as.matrix(target)))
    expect_close(coef(fit), as.vector(coef(fit)) - inverse %*% gradient, 1e-6, family)
    centre <- (diag(outputs) - (outputs > 1L) / outputs) %x% diag(5L + ones)
    expect_close(vcov(fit), centre %*% inverse %*% centre, 1e-6, family)
    expect_close(summary(fit)$conf.int[, 2L] - coef(fit)[TRUE], qnorm(0.975) * sqrt(diag(vcov(fit))))
    expect_close(fit$null.deviance, ridge_fit(case$x, case$y, family, lambda = 1)$null.deviance)
    expect_close(deviance(fit, s = 0), deviance(ridge_fit(case$x, case$y, family, lambda = 0)), 1e-8)
  }
  responses <- cbind(a = cars_y, b = mtcars$qsec)
  targets <- cbind(b = c(1, 0, 0), a = c(-3, 0, 0))
  both <- ridge_fit(cars_x, responses, lambda = 9, penalty.matrix = crossprod(differences(3L)), target = targets)
  expect_close(coef(both)[, "a"], oracle_structured(cars_x, cars_y, 9, differences(3L), c(-3, 0, 0)))
})

test_that("a matrix may cover some columns, by name or by block, and the others stay standardised", {
  scales <- oracle_scales(cars_x, rep(1, 32L), TRUE, TRUE)$scale
  own <- matrix(c(2, -1, -1, 1), 2L, dimnames = list(c("disp", "hp"), c("disp", "hp")))
  expected <- oracle_structured(
    cars_x, cars_y, 5, rbind(c(scales[1L], 0, 0), cbind(0, chol(own[2:1, 2:1]))), c(-4, 0, 0)
  )
  fit <- function(...) coef(ridge_fit(mpg ~ wt + hp + disp, mtcars, lambda = 5, target = c(wt = -4), ...))
  expect_close(fit(penalty.matrix = own), expected)
  expect_close(fit(penalty.matrix = Matrix::Matrix(own, sparse = TRUE)), expected)
  expect_close(
    fit(blocks = list(engine = 2:3), penalty.matrix = list(engine = own / 4), penalty.factor = c(engine = 4)), expected
  )
  expect_close(fit(penalty.matrix = diag(scales^2)), fit())
  expect_close(
    fit(penalty.matrix = own, exclude = "disp")[1:3],
    oracle_structured(cars_x[, 1:2], cars_y, 5, diag(c(scales[1L], 1)), c(-4, 0))
  )
  earlier <- coef(lm(mpg ~ wt + hp + disp, mtcars[1:16, ]))
  expect_close(coef(ridge_fit(cars_x, cars_y, lambda = 1e15, target = earlier))[-1L], earlier[-1L])
})

test_that("columns that cancel in an unpenalised direction are not fitted as noise", {
  normalised <- t(scale(t(spectra)))
  root <- differences(100L)
  fit <- ridge_fit(normalised, tecator$fat, lambda = 10, penalty.matrix = crossprod(root))
  expect_close(coef(fit), oracle_structured(normalised, tecator$fat, 10, rbind(root, 1)), 1e-7)
  doses <- ridge_fit(
    len ~ factor(dose), ToothGrowth, lambda = 4, contrasts = "full", penalty.matrix = crossprod(differences(3L, 1L))
  )
  expect_close(
    coef(doses), oracle_structured(model.matrix(doses)[, -1L], ToothGrowth$len, 4, rbind(differences(3L, 1L), 1))
  )
})

test_that("a matrix or a target that cannot be used is refused by name", {
  fit <- function(...) ridge_fit(cars_x, cars_y, ...)
  expect_refused(fit(penalty.matrix = diag(2L)), "a row for each of its 3 columns")
  expect_refused(fit(penalty.matrix = differences(3L)), "a square matrix")
  expect_refused(fit(penalty.matrix = diag(c(1, -1, 1))), "has -1 on its diagonal")
  expect_refused(fit(penalty.matrix = diag(3L) - 0.4), "negative eigenvalue")
  expect_refused(fit(penalty.matrix = replace(diag(3L), 3L, 0.5)), "symmetric.* row 3, column 1")
  expect_refused(fit(penalty.matrix = replace(diag(3L), 2L, NA)), "must be finite")
  expect_refused(fit(penalty.matrix = diag(3L), alpha = 1), "`penalty.matrix` is for ridge")
  expect_refused(fit(target = 1:3, alpha = 1), "`target` is for ridge")
  expect_refused(fit(target = 1:2), "one value for each of the 3 columns")
  expect_refused(
    fit(blocks = c(1, 1, 2), penalty.matrix = list(a = diag(2L))), "names `a`, but the blocks are `1`, `2`"
  )
  expect_refused(cv_ridge(cars_x, cars_y, blocks = c(1, 1, 2), penalty.matrix = diag(3L) + 1), "zero between blocks")
  expect_refused(
    ridge_fit(replace(cars_x, 35L, NA), cars_y, penalty.matrix = diag(3L) + 1), "`hp` must be finite", "data"
  )
  expect_refused(ridge_moments(fit(target = 1:3), s = 1), "not available with", "unavailable")
})
