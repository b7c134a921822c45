test_that("a path is tidied to a row for each coefficient and penalty", {
  path <- ridge_fit(cars_x, cars_y)
  table <- tidy(path)
  expect_named(table, c("term", "step", "estimate", "lambda", "dev.ratio"))
  expect_identical(table$estimate[table$term == "hp"], unname(path$beta["hp", ]))
  expect_identical(table$lambda[table$term == "hp"], path$lambda)
  expect_identical(class(as.data.frame(path)), "data.frame")
  expect_named(tidy(path, s = 5), c("term", "step", "estimate", "std.error", "lambda", "dev.ratio"))
})

test_that("one unpenalised model is tidied as lm describes it", {
  holes <- transform(mtcars, wt = replace(wt, 2L, NA))
  fit <- ridge_fit(mpg ~ wt + hp, holes, lambda = 0)
  reference <- lm(mpg ~ wt + hp, holes)
  table <- tidy(fit, conf.int = TRUE)
  expect_close(as.matrix(table[c("estimate", "std.error", "statistic", "p.value")]), coef(summary(reference)))
  expect_close(cbind(table$conf.low, table$conf.high), confint(reference))
  expect_close(
    unlist(glance(fit)[c("r.squared", "sigma", "AIC")]),
    c(summary(reference)$r.squared, sigma(reference), AIC(reference))
  )
  added <- augment(fit, holes)
  expect_identical(added$mpg, holes$mpg[-2L])
  expect_close(
    c(added$.resid, added$.hat, added$.cooksd), c(residuals(reference), hatvalues(reference), cooks.distance(reference))
  )
  expect_identical(which(is.na(augment(update(fit, na.action = na.exclude), holes)$.fitted)), 2L)
  expect_close(augment(fit, newdata = mtcars)$.fitted, predict(reference, mtcars))
})

test_that("every family's cross-validation is tidied", {
  fits <- lapply(likelihoods, function(family) with(simulate_family(family, 60L, 3L, 2), cv_ridge(x, y, family)))
  several <- cv_ridge(cars_x, cbind(a = cars_y, b = mtcars$qsec), per.response = TRUE)
  for (cv in c(fits, list(several))) {
    expect_identical(tidy(cv)$estimate, as.vector(cv$cvm))
    expect_identical(tidy(cv, s = "lambda.min")$estimate, as.vector(coef(cv)))
    expect_identical(tidy(cv$fit)$estimate, as.vector(coef(cv$fit)))
    expect_identical(c(nrow(glance(cv)), nrow(glance(cv$fit)), nrow(glance(cv, s = 1))), c(1L, 1L, 1L))
    added <- augment(cv)
    expect_identical(unlist(added[startsWith(names(added), ".fitted")], use.names = FALSE), as.vector(predict(cv)))
  }
  expect_identical(unique(tidy(fits[[3L]]$fit)$class), c("a", "b", "c"))
})

test_that("the tidiers take `lambda` for `s`, as every method does", {
  cv <- cv_ridge(mpg ~ wt + hp, mtcars, foldid = cars_folds)
  for (tidier in list(tidy, glance, augment)) {
    for (fit in list(cv, cv$fit)) expect_identical(tidier(fit, lambda = 5), tidier(fit, s = 5))
  }
})

test_that("ratios, standard errors and intervals are those of broom", {
  skip_if_not_installed("broom")
  same <- function(tidier, ours, theirs, columns, ...) {
    expect_close(unlist(tidier(ours, ...)[columns]), unlist(tidier(theirs, ...)[columns]), 1e-6)
  }
  ours <- ridge_fit(am ~ wt, mtcars, "binomial", 0)
  theirs <- glm(am ~ wt, binomial, mtcars, control = list(epsilon = 1e-14))
  same(broom::tidy, ours, theirs, c("estimate", "std.error", "statistic", "p.value"), exponentiate = TRUE)
  same(
    broom::augment, ours, theirs, c(".fitted", ".se.fit", ".resid"),
    se_fit = TRUE, type.predict = "response", type.residuals = "pearson"
  )
  limits <- tidy(ours, conf.int = TRUE, conf.level = 0.8, exponentiate = TRUE)[c("conf.low", "conf.high")]
  expect_close(log(unlist(limits)), confint.default(theirs, level = 0.8), 1e-6)
  for (newdata in list(NULL, mtcars[1:5, ])) {
    same(
      broom::augment, ridge_fit(mpg ~ wt, mtcars, lambda = 0), lm(mpg ~ wt, mtcars),
      c(".fitted", ".lower", ".upper", ".se.fit"),
      newdata = newdata, se_fit = TRUE, interval = "confidence", conf.level = 0.8
    )
  }
})

test_that("augment() takes predict()'s names, and replaces its own columns", {
  fit <- ridge_fit(cars_x, cars_y, lambda = 5)
  added <- augment(fit, newdata = mtcars, se.fit = TRUE, interval = "prediction", level = 0.8)
  expected <- predict(fit, mtcars, se.fit = TRUE, interval = "prediction", level = 0.8)
  expect_close(unlist(added[c(".fitted", ".lower", ".upper", ".se.fit")]), c(expected$fit, expected$se.fit))
  expect_identical(augment(fit, augment(fit, mtcars, s = 1)), augment(fit, mtcars))
  expect_identical(augment(fit, newdata = augment(fit, newdata = mtcars, s = 1)), augment(fit, newdata = mtcars))
  expect_identical(augment(fit, newdata = cars_x[1L, ]), augment(fit, newdata = cars_x[1L, , drop = FALSE]))
})
