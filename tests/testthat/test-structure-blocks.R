test_that("no small change to any block's penalty beats the tuned ones, in any family, shape or method", {
  shapes <- list(tall = list(150L), wide = list(60L, c(strong = 4L, weak = 40L, noise = 30L)))
  for (family in every_family) for (shape in names(shapes)) {
    case <- do.call(three_blocks, c(family, shapes[[shape]]))
    rows <- nrow(case$x)
    for (method in family_of(list(family = family))$methods) {
      run <- function(...) {
        foldid <- if (method == "kfold") rep_len(1:4, rows)
        cv_quietly(case$x, case$y, family, method = method, foldid = foldid, weights = rep_len(c(1, 2, 0.5), rows), ...)
      }
      cv <- run(blocks = case$blocks)
      best <- min(cv$cvm)
      label <- paste(family, shape, method)
      expect_lte(best, min(run()$cvm), label = label)
      at <- function(lambdas) run(lambda = 1, penalty.factor = unname(lambdas[case$blocks]))$cvm
      expect_close(at(cv$block.lambda), best, 1e-6, label)
      expect_close(sum(cv$block.df), df_at(cv$fit, cv$lambda.min), 1e-5, label)
      # GCV on wide data ends at its limit on the degrees of freedom, and not at a minimum.
      if (method == "gcv" && shape == "wide") next
      moved <- outer(1:3, c(0.7, 1.4), Vectorize(\(k, by) at(replace(cv$block.lambda, k, cv$block.lambda[k] * by))))
      expect_gte(min(moved), best * (1 - 1e-3), label = label)
    }
  }
})

test_that("REML gives mgcv's penalties, fit and standard errors", {
  skip_if_not_installed("mgcv")
  for (name in c("gaussian", "binomial", "poisson", "Gamma", "cox")) {
    case <- three_blocks(name, 200L)
    family <- if (name == "Gamma") Gamma("log") else name
    data <- list(a = case$x[, 1:4], b = case$x[, 5:14] / rep(5:14, each = 200L), y = as.matrix(case$y)[, 1L])
    data$w <- if (name == "cox") case$y[, 2L] else rep_len(1:2, 200L)
    penalties <- list(a = diag(4L), b = crossprod(differences(10L, 1L)) + diag(10L) * (name == "cox"))
    expected <- quiet_gam(y ~ a + b, if (name == "cox") mgcv::cox.ph() else family, data, penalties)
    if (name == "cox") data[c("y", "w")] <- list(case$y, rep(1, 200L))
    cv <- cv_ridge(y ~ a + b, data, family, weights = w, penalty.matrix = penalties, method = "reml")
    expect_close(log(cv$block.lambda / expected$sp) + 1, c(1, 1), 2e-3, name)
    expect_close(coef(cv), coef(expected), 1e-4, name)
    expect_close(sum(cv$block.df), sum(expected$edf) - (name != "cox"), if (name == "Gamma") 0.02 else 1e-4, name)
    if (name == "gaussian") expect_close(cv$variance["residual", "variance"], expected$reml.scale, 1e-5)
    dispersion <- model_at(cv$fit, cv$lambda.min)$variance
    if (name != "cox") expect_close(vcov(cv) / dispersion, expected$Vp / expected$sig2, 1e-3, name)
  }
})

test_that("REML with one penalty is mgcv's for a likelihood, and a band matrix gives what eigenvectors do", {
  skip_if_not_installed("mgcv")
  case <- three_blocks("poisson", 120L)
  data <- list(y = case$y, free = case$x[, 1L], rest = case$x[, -1L])
  for (family in list(poisson(), quasipoisson(), MASS::negative.binomial(4))) {
    cv <- cv_ridge(case$x, case$y, family, method = "reml", standardize = FALSE, penalty.factor = rep(0:1, c(1L, 21L)))
    peer <- if (startsWith(family$family, "Negative")) mgcv::negbin(4) else family
    expected <- quiet_gam(y ~ free + rest, peer, data, list(rest = diag(21L)))
    expect_close(cv$lambda.min, expected$sp, 5e-3, family$family)
  }
  for (rows in c(1500L, 500L)) {
    case <- simulate(rows, 700L, condition = 10, noise = 20)
    expect_route(band <- cv_ridge(case$x, case$y, method = "reml"), "band")
    spectral <- cv_quietly(case$x, case$y, method = "reml", lambda = band$lambda)
    expect_close(band$cvm, spectral$cvm, 1e-10)
    expect_close(band$variance$variance, spectral$variance$variance, 1e-4)
  }
})

test_that("a useless block is switched off, and a small strong one is found among much noise", {
  withr::local_seed(4)
  x <- matrix(rnorm(80 * 3000), 80L)
  cv <- cv_ridge(x, x[, 1L] - x[, 2L] + rnorm(80L), blocks = list(clinical = 1:3), method = "reml")
  expect_identical(names(cv$block.lambda), c("clinical", "other"))
  expect_gt(cv$block.df[["clinical"]], 2.7)
  case <- three_blocks("gaussian", 150L)
  case$x[, 15:22] <- qr.resid(qr(cbind(1, case$y, case$x[, 1:14])), case$x[, 15:22])
  cv <- cv_ridge(case$x, case$y, blocks = case$blocks)
  expect_identical(cv$block.lambda[["noise"]], Inf)
  expect_identical(unname(coef(cv)[16:23]), numeric(8L))
  expect_output(print(cv), "noise +Inf +0[.0]* +\\(switched off\\).*optimistic.*ridge_assess")
})

test_that("the result is an ordinary fit, however the blocks are written and the data held", {
  case <- three_blocks("gaussian", 120L)
  data <- data.frame(x = case$x, y = case$y, fold = rep(1:4, 30L), kind = gl(3L, 40L))
  run <- function(data, blocks, ...) cv_ridge(y ~ . - fold, data, blocks = blocks, foldid = fold, ...)
  cv <- run(data, list(strong = 1:4, weak = paste0("x.", 5:14), kind = "kind"))
  expect_named(cv$block.lambda, c("strong", "weak", "kind", "other"))
  labels <- factor(c(rep(c("strong", "weak", "other"), c(4L, 10L, 8L)), "kind", "kind"), names(cv$block.lambda))
  expect_identical(run(data, labels)$block.lambda, cv$block.lambda)
  for (
    other in list(run(in_chunks(data, 50L), labels), run(data, labels, sparse = TRUE), run(data, labels, threads = 1))
  ) {
    expect_close(min(other$cvm), min(cv$cvm), 1e-6)
    expect_close(coef(other), coef(cv), 1e-3)
  }
  plain <- ridge_fit(y ~ . - fold, data, lambda = 1, blocks = labels, penalty.factor = cv$block.lambda)
  expect_close(coef(cv), coef(plain))
  expect_close(vcov(cv), vcov(plain))
  expect_close(coef(update(cv$fit, data = data, blocks = labels), s = cv$lambda.min), coef(plain))
  ported <- run(data, labels, alpha = 0)
  expect_close(coef(ported), coef(update(ported$fit, data = data, blocks = labels, alpha = 0), s = ported$lambda.min))
  expect_lte(min(run(data, labels, type.measure = "mae")$cvm), min(run(data, NULL, type.measure = "mae")$cvm))
})

test_that("blocks are tuned on any splits, and again within nested validation", {
  case <- three_blocks("poisson", 120L)
  splits <- c(withr::with_seed(1, bootstrap_samples(120L, 2L)), windows(1L, 35L, 10L))
  for (family in c("gaussian", "poisson")) {
    cv <- cv_ridge(case$x, case$y, family, blocks = case$blocks, splits = splits)
    at <- function(lambdas) {
      refitted_curve(case$x, case$y, family, c(1, 1), splits, penalty.factor = unname(lambdas[case$blocks]))$cvm[1L]
    }
    expect_close(at(cv$block.lambda), min(cv$cvm), 1e-6)
    expect_gte(min(at(cv$block.lambda * c(1.4, 1, 1)), at(cv$block.lambda * c(1, 0.7, 1))), min(cv$cvm) * (1 - 1e-3))
  }
  foldid <- rep(1:4, 30L)
  found <- ridge_assess(cv_ridge(case$x, case$y, "poisson", blocks = case$blocks, foldid = foldid))
  first <- cv_ridge(
    case$x[foldid > 1L, ], case$y[foldid > 1L], "poisson", blocks = case$blocks, foldid = foldid[foldid > 1L]
  )
  expect_equal(found$choices$block.lambda[1L, ], first$block.lambda, tolerance = 1e-4)
  expect_close(
    found$predictions$predicted[foldid == 1L], predict(first, case$x[foldid == 1L, ], type = "response"), 1e-6
  )
})

test_that("twenty blocks find their own variances", {
  withr::local_seed(1)
  x <- matrix(rnorm(1500 * 400), 1500L)
  sizes <- rep(10^seq(0, -1, length.out = 20L), each = 20L)
  slopes <- rnorm(400L, sd = sizes)
  cv <- cv_ridge(x, drop(x %*% slopes) + rnorm(1500L), blocks = rep(1:20, each = 20L), method = "reml")
  expect_lte(max(abs(log(cv$variance$variance / c(rowsum(slopes^2, rep(1:20, each = 20L)), 1)))), 0.35)
  expect_close(cv$variance$share, cv$variance$variance / sum(cv$variance$variance))
})

test_that("blocks that cannot be used are refused by name", {
  cv <- function(blocks = c("a", "a", "b"), ...) cv_ridge(cars_x, cars_y, blocks = blocks, ...)
  expect_refused(cv(alpha = 0.5), "`blocks` is for ridge without bounds")
  expect_refused(cv(lower.limits = 0), "`blocks` is for ridge without bounds")
  expect_refused(cv(lambda = 2:1), "`lambda` cannot be used")
  expect_refused(cv(c("a", "b")), "one value for each of the 3 columns")
  expect_refused(cv(c("a", NA, "b")), "none missing")
  expect_refused(cv(list(a = 1:2, b = 2:3)), "`hp` is in more than one block")
  expect_refused(cv(list(1:2)), "a different name")
  expect_refused(cv(list(a = "weight")), "names `weight`")
  expect_refused(cv(list(a = integer())), "`a` has no column")
  expect_refused(ridge_fit(cars_x, cars_y, blocks = c("a", "a", "b")), "tunes `blocks`")
  expect_refused(
    cv_ridge(am ~ wt + hp, in_chunks(mtcars, 9L), "binomial", blocks = 1:2), "`blocks` needs rows", "needs_rows"
  )
  large <- Matrix::sparseMatrix(1:7000, 1:7000, x = 1)
  expect_refused(cv_ridge(large, sin(1:7000), blocks = list(a = 1:9)), "at most 6000 rows", "unavailable")
})
