report_data <- transform(mtcars, gear = factor(gear), weight = qsec / 18)
report_data$wt[3L] <- NA

# Each unpenalised fit beside its reference.
unpenalised_pairs <- function() {
  data <- report_data
  exact <- glm.control(epsilon = 1e-14)
  counts <- carb ~ gear + wt + offset(log(qsec))
  list(
    list(
      ridge_fit(mpg ~ gear * wt + log(hp), data, lambda = 0, weights = data$weight),
      lm(mpg ~ gear * wt + log(hp), data, weights = data$weight)
    ),
    list(ridge_fit(vs ~ gear + wt, data, "binomial", 0), glm(vs ~ gear + wt, binomial, data, control = exact)),
    list(ridge_fit(counts, data, "poisson", 0), glm(counts, poisson, data, control = exact)),
    list(ridge_fit(mpg ~ gear + wt, data, Gamma(), 0), glm(mpg ~ gear + wt, Gamma, data, control = exact))
  )
}

test_that("emmeans gives what it gives for lm and glm", {
  skip_if_not_installed("emmeans")
  means <- \(model) suppressMessages(as.data.frame(emmeans::emmeans(model, "gear", type = "response")))
  for (pair in unpenalised_pairs()) expect_equal(means(pair[[1L]]), means(pair[[2L]]), tolerance = 1e-6)
  pair <- unpenalised_pairs()[[1L]]
  trends <- \(model) as.data.frame(emmeans::emtrends(model, "gear", "wt"))
  expect_equal(trends(pair[[1L]]), trends(pair[[2L]]))
  several <- cbind(mpg, hp) ~ gear + wt
  means <- \(model) as.data.frame(emmeans::emmeans(model, c("gear", "rep.meas")))
  expect_equal(means(ridge_fit(several, report_data, lambda = 0)), means(lm(several, report_data)))
})

test_that("emmeans of a cross-validation are its predictions", {
  skip_if_not_installed("emmeans")
  cv <- cv_ridge(mpg ~ gear + poly(hp, 2), report_data, foldid = cars_folds)
  means <- as.data.frame(emmeans::emmeans(cv, "gear", at = list(hp = 100), lambda = "lambda.1se"))
  predicted <- predict(cv, data.frame(gear = 3:5, hp = 100), "lambda.1se", se.fit = TRUE)
  expect_close(c(means$emmean, means$SE), c(predicted$fit, predicted$se.fit))
  lasso <- ridge_fit(mpg ~ gear + hp, report_data, alpha = 1, lambda = 0.1)
  means <- as.data.frame(emmeans::emmeans(lasso, "gear", at = list(hp = 100)))
  expect_close(means$emmean, predict(lasso, data.frame(gear = 3:5, hp = 100)))
  classes <- ridge_fit(Species ~ ., iris, "multinomial", 1)
  expect_error(emmeans::emmeans(classes, "Sepal.Width"), "multinomial", class = "exactridge_error_unavailable")
})

test_that("marginaleffects gives what it gives for lm and glm", {
  skip_if_not_installed("marginaleffects")
  columns <- c("term", "contrast", "estimate", "std.error")
  slopes <- \(model) as.data.frame(marginaleffects::avg_comparisons(model, variables = c("gear", "wt")))[columns]
  # Its standard errors come from forward differences.
  for (pair in unpenalised_pairs()) expect_equal(slopes(pair[[1L]]), slopes(pair[[2L]]), tolerance = 1e-5)
})

test_that("marginaleffects tests hypotheses, finds the weights, and takes a Cox model's risks as coxph does", {
  skip_if_not_installed("marginaleffects")
  pair <- list(ridge_fit(mpg ~ wt + hp, mtcars, lambda = 0, weights = qsec), lm(mpg ~ wt + hp, mtcars, weights = qsec))
  expect_same <- function(task) {
    found <- lapply(pair, \(model) as.data.frame(task(model))[c("estimate", "std.error")])
    expect_equal(found[[1L]], found[[2L]], tolerance = 1e-5)
  }
  expect_same(\(model) marginaleffects::hypotheses(model, "wt = hp"))
  expect_same(\(model) marginaleffects::hypotheses(model, \(x) data.frame(term = "a", estimate = prod(coef(x)))))
  expect_same(\(model) marginaleffects::avg_predictions(model, wts = TRUE))
  lung <- transform(survival::lung, sex = factor(sex))
  formula <- survival::Surv(time, status) ~ sex + age
  risks <- marginaleffects::predictions(ridge_fit(formula, lung, "cox", 0))$estimate
  expect_close(risks, predict(survival::coxph(formula, lung), type = "risk"), 1e-6)
})

test_that("marginaleffects takes a cross-validation, the lasso and classes", {
  skip_if_not_installed("marginaleffects")
  cv <- cv_ridge(mpg ~ wt + hp, mtcars, foldid = cars_folds)
  slopes <- marginaleffects::avg_comparisons(cv)
  expect_close(slopes$estimate, coef(cv)[slopes$term])
  expect_equal(slopes$std.error, unname(sqrt(diag(vcov(cv)))[slopes$term]), tolerance = 1e-5)
  lasso <- ridge_fit(mpg ~ wt + hp, mtcars, alpha = 1, lambda = 1)
  expect_close(marginaleffects::predictions(lasso)$estimate, fitted(lasso))
  classes <- ridge_fit(Species ~ ., iris, "multinomial", 1)
  expect_close(marginaleffects::avg_predictions(classes)$estimate, colMeans(predict(classes, type = "response")))
  expect_error(suppressWarnings(marginaleffects::predictions(cv, lambda = 1)), "cannot change the penalty")
})

test_that("modelsummary gives what it gives for lm and glm, and takes a cross-validation", {
  skip_if_not_installed("modelsummary")
  table <- \(models, ...) modelsummary::modelsummary(models, "data.frame", ...)
  for (pair in unpenalised_pairs()) {
    # For a Gamma glm it takes p-values from the normal distribution, where summary.glm() and this package use t.
    statistics <- c("std.error", if (family(pair[[2L]])$family != "Gamma") "p.value")
    shown <- table(pair, statistic = statistics, gof_map = c("nobs", "aic", "bic", "rmse"), fmt = 4L)
    expect_identical(shown[["(1)"]], shown[["(2)"]])
  }
  shown <- table(unpenalised_pairs()[[2L]], exponentiate = TRUE, gof_map = NA, fmt = modelsummary::fmt_significant(3L))
  expect_identical(shown[["(1)"]], shown[["(2)"]])
  cv <- cv_ridge(mpg ~ wt + hp, mtcars, foldid = cars_folds)
  found <- modelsummary::get_estimates(cv, lambda = "lambda.1se")
  expect_close(cbind(found$conf.low, found$conf.high), confint(cv, s = "lambda.1se"))
  expect_true(all(c("wt", "Num.Obs.", "cvm") %in% table(cv)$term))
  each <- cv_ridge(cbind(mpg, qsec) ~ wt + hp, mtcars, method = "loo", per.response = TRUE)
  expect_close(modelsummary::get_estimates(each)$estimate, coef(each))
})

test_that("vip gives what it gives for lm and glm, and otherwise the standardised slopes", {
  skip_if_not_installed("vip")
  for (pair in unpenalised_pairs()) expect_equal(vip::vi(pair[[1L]]), vip::vi(pair[[2L]]), tolerance = 1e-6)
  cv <- cv_ridge(cars_x, cars_y, foldid = cars_folds)
  expect_close(vip::vi(cv, sort = FALSE)$Importance, abs(coef(cv, standardized = TRUE)[-1L]))
  expect_s3_class(vip::vip(cv), "ggplot")
})

test_that("glance has the cross-validated error", {
  cv <- cv_ridge(cars_x, cars_y, foldid = cars_folds)
  expect_identical(glance(cv)$cvm, min(cv$cvm))
  expect_identical(glance(cv, s = "lambda.1se")$cvsd, cv$cvsd[cv$index[2L]])
  expect_identical(glance(cv, s = pi)$cvm, NA_real_)
})
