skip_if_not_installed("yardstick")

estimates_of <- function(assessment, column = "estimate") {
  stats::setNames(assessment$measures[[column]], assessment$measures$measure)
}

test_that("numbers are measured as yardstick measures them", {
  fit <- ridge_fit(fat ~ ., tecator[tecator_train, ], lambda = 1e-3)
  test <- cbind(tecator[-tecator_train, ], w = rep_len(1:3, 65L))
  predicted <- predict(fit, test)
  metrics <- list(yardstick::rmse_vec, yardstick::mae_vec, yardstick::rsq_trad_vec)
  found <- ridge_assess(fit, test)
  expect_named(found$measures, c("measure", "estimate", "std.error"))
  expect_named(estimates_of(found), c("rmse", "mae", "rsq"))
  expect_close(estimates_of(found), vapply(metrics, \(metric) metric(test$fat, predicted), 0), 1e-12)
  expect_close(found$measures$std.error[2L], sd(abs(test$fat - predicted)) / sqrt(65), 1e-12)
  expect_equal(
    found$predictions, data.frame(row = seq_len(215L)[-tecator_train], observed = test$fat, predicted),
    ignore_attr = TRUE
  )
  weighted <- vapply(metrics, \(metric) metric(test$fat, predicted, case_weights = test$w), 0)
  expect_close(estimates_of(ridge_assess(fit, test, weights = w)), weighted, 1e-12)
  expect_equal(
    ridge_assess(fit, in_chunks(test, 20L), weights = w)$measures, ridge_assess(fit, test, weights = w)$measures
  )
})

test_that("standard errors agree with the jackknife on many rows", {
  for (family in c("gaussian", "binomial", "cox")) {
    case <- simulate_any(family, 1500L, 3L)
    fit <- ridge_fit(case$x[1:100, ], rows_at(case$y, 1:100), family, lambda = 5)
    weights <- rep_len(c(1, 2, 4), 1500L)
    without <- \(rows) estimates_of(ridge_assess(fit, case$x, case$y, weights = replace(weights, rows, 0)))
    # Leaving out groups of rows is quicker, and is right to about 1 / sqrt(2 * 50).
    replicates <- vapply(split(1:1500, rep(1:50, each = 30L)), without, without(0L))
    ratios <- ridge_assess(
      fit, case$x, case$y, weights = weights
    )$measures$std.error / apply(replicates, 1L, sd) * sqrt(50) / 49
    expect_lte(max(abs(log(ratios))), 0.3)
  }
})

test_that("two classes are measured as yardstick and glm() measure them", {
  fit <- ridge_fit(type ~ ., MASS::Pima.tr, "binomial", lambda = 20)
  truth <- MASS::Pima.te$type
  link <- unname(predict(fit, MASS::Pima.te))
  class <- unname(predict(fit, MASS::Pima.te, type = "class"))
  exactly <- function(formula) unname(coef(glm(formula, binomial, epsilon = 1e-14)))
  expected <- c(
    deviance = 2 * yardstick::mn_log_loss_vec(truth, plogis(-link)),
    brier = yardstick::brier_class_vec(truth, plogis(-link)),
    auc = yardstick::roc_auc_vec(truth, plogis(-link)), class = 1 - yardstick::accuracy_vec(truth, class),
    calibration.intercept = exactly(truth ~ offset(link)), calibration.slope = exactly(truth ~ link)[2L]
  )
  found <- ridge_assess(fit, MASS::Pima.te)
  expect_equal(estimates_of(found), expected, tolerance = 1e-7)
  expect_equal(found$confusion, table(predicted = class, observed = truth))
  expect_close(estimates_of(found, "std.error")[["auc"]]^2, survival::concordance(truth ~ link)$var, 1e-10)
  relevelled <- transform(MASS::Pima.te, type = factor(type, c("Yes", "No")))
  expect_identical(ridge_assess(fit, relevelled)$measures, found$measures)
  one_class <- estimates_of(ridge_assess(fit, MASS::Pima.te[truth == "No", ]))
  expect_identical(names(which(is.na(one_class))), c("auc", "calibration.intercept", "calibration.slope"))
})

test_that("counts of trials equal their rows written out, under any link", {
  fit <- ridge_fit(cbind(ncases, ncontrols) ~ agegp + alcgp, esoph, binomial("cloglog"), lambda = 3)
  rows <- esoph[rep(rep(1:88, 2L), c(esoph$ncases, esoph$ncontrols)), ]
  outcomes <- rep(c("ncases", "ncontrols"), c(sum(esoph$ncases), sum(esoph$ncontrols)))
  counted <- ridge_assess(fit, esoph)
  written_out <- ridge_assess(fit, rows, outcomes)
  expect_close(estimates_of(counted)[-1L], estimates_of(written_out)[-1L], 1e-7)
  expect_equal(counted$confusion, written_out$confusion)
  expect_close(estimates_of(counted)[["deviance"]], deviance(fit) / nrow(rows))
})

test_that("several classes, several responses and other families have their measures", {
  fit <- ridge_fit(type ~ ., MASS::fgl[c(TRUE, FALSE), ], "multinomial", lambda = 2)
  test <- MASS::fgl[c(FALSE, TRUE), ]
  chances <- predict(fit, test, type = "response")
  expected <- c(
    deviance = 2 * yardstick::mn_log_loss_vec(test$type, chances),
    brier = yardstick::brier_class_vec(test$type, chances),
    class = 1 - yardstick::accuracy_vec(test$type, predict(fit, test, type = "class"))
  )
  expect_equal(estimates_of(ridge_assess(fit, test)), expected, tolerance = 1e-10)

  both <- ridge_assess(ridge_fit(cbind(mpg, qsec) ~ wt + hp, mtcars[1:20, ], lambda = 2), mtcars[21:32, ])$measures
  alone <- ridge_assess(ridge_fit(qsec ~ wt + hp, mtcars[1:20, ], lambda = 2), mtcars[21:32, ])$measures
  expect_equal(both[both$response == "qsec", -1L], alone, ignore_attr = TRUE)

  claims <- MASS::Insurance
  for (family in list(poisson(), MASS::negative.binomial(3))) {
    fit <- ridge_fit(Claims ~ Group + Age, claims[1:32, ], family, lambda = 2, offset = log(Holders))
    means <- predict(fit, claims[33:64, ], type = "response")
    found <- estimates_of(ridge_assess(fit, claims[33:64, ]))
    expect_close(
      found[c("mae", "deviance")],
      c(mean(abs(claims$Claims[33:64] - means)), mean(family$dev.resids(claims$Claims[33:64], means, 1)))
    )
  }
})

test_that("survival is measured as the survival package measures it, within strata", {
  strata <- survival::strata
  formulas <- list(
    survival::Surv(rfstime, status) ~ age + size + nodes + pgr + strata(meno),
    survival::Surv(rfstime / 3, rfstime, status) ~ age + size + nodes + pgr + strata(meno)
  )
  for (formula in formulas) {
    fit <- ridge_fit(formula, survival::gbsg[c(TRUE, FALSE), ], "cox", lambda = 20)
    test <- survival::gbsg[c(FALSE, TRUE), ]
    test$link <- predict(fit, test)
    line <- survival::coxph(update(formula, . ~ link + strata(meno)), test, robust = TRUE, cluster = pid)
    pairs <- survival::concordance(update(formula, . ~ link + strata(meno)), test, reverse = TRUE)
    found <- ridge_assess(fit, test)
    expect_close(found$measures$estimate, c(pairs$concordance, coef(line)), 1e-7)
    expect_close(found$measures$std.error^2, c(pairs$var, line$var), 1e-6)
  }
  curves <- found$calibration[found$calibration$group == 4L, ]
  survival <- predict(fit, test, type = "survival", times = c(calibration_times(cbind(test$rfstime, test$status))))
  is_highest <- survival[, ceiling(ncol(survival) / 2)] < quantile(
    survival[, ceiling(ncol(survival) / 2)], 0.25, type = 1L
  )
  expect_close(curves$predicted, colMeans(survival[is_highest, seq_len(nrow(curves))]))
  expect_close(
    curves$observed, summary(survival::survfit(update(formula, . ~ 1), test[is_highest, ]), curves$time)$surv
  )
})

test_that("incomplete rows are counted, and bad requests are refused", {
  fit <- ridge_fit(Ozone ~ Solar.R + Wind, airquality, lambda = 1)
  found <- ridge_assess(fit, airquality)
  expect_identical(found$measures, ridge_assess(fit, na.omit(airquality))$measures)
  expect_output(print(found), "111 new rows.*Left out: 42 incomplete rows")
  expect_refused(ridge_assess(fit), "needs `newdata`")
  expect_refused(ridge_assess(fit, airquality[-1L]), "lacks the response's `Ozone`", "data")
  expect_refused(ridge_assess(fit, airquality[0L, ]), "no rows", "data")
  expect_refused(ridge_assess(fit, airquality[5L, ]), "no complete row", "data")
  expect_refused(ridge_assess(fit, airquality, 1:3), "`newy` must have one value for each")
  expect_refused(ridge_assess(fit, airquality, weights = -Wind), "not negative")
  expect_refused(ridge_assess(fit, airquality, newstrata = 1), "not available", "unavailable")
  expect_refused(ridge_assess(ridge_fit(cars_x, cars_y), cars_x, cars_y), "one penalty")
  expect_refused(ridge_assess(ridge_fit(cars_x, cars_y, lambda = 1), cars_x), "`newy` is required")
  classes <- ridge_fit(cars_x, letters[1L + mtcars$am], "binomial", lambda = 1)
  expect_refused(ridge_assess(classes, cars_x, mtcars$am), 'has "1", "0", but the fit\'s classes are "a", "b"', "data")
  counts <- ridge_fit(cars_x, mtcars$carb, "poisson", lambda = 1)
  expect_refused(ridge_assess(counts, cars_x, -mtcars$carb), "but row 1 is -4", "data")
})

test_that("each kind of response has its plots, which show its numbers", {
  withr::local_seed(1)
  layer <- function(assessment, type, position) ggplot2::layer_data(ggplot2::autoplot(assessment, type), position)
  numbers <- ridge_assess(cv_ridge(cars_x, cars_y))
  expect_equal(
    layer(numbers, "predicted", 1L)[c("x", "y")], numbers$predictions[c("predicted", "observed")], ignore_attr = TRUE
  )
  classes <- ridge_assess(ridge_fit(type ~ ., MASS::Pima.tr, "binomial", lambda = 20), MASS::Pima.te)
  curve <- layer(classes, "roc", 2L)
  expect_close(sum(diff(curve$x) * (curve$y[-1L] + curve$y[-nrow(curve)]) / 2), estimates_of(classes)[["auc"]])
  lowest <- utils::head(classes$predictions[order(classes$predictions$predicted), ], 34L)
  limits <- prop.test(sum(lowest$observed == "Yes"), 34L, correct = FALSE)$conf.int
  expect_equal(
    unlist(layer(classes, "calibration", 3L)[1L, c("x", "ymin", "ymax")]), c(mean(lowest$predicted), limits),
    ignore_attr = TRUE
  )
  expect_identical(layer(classes, "confusion", 2L)$label, as.character(classes$confusion))
  species <- ridge_assess(cv_ridge(Species ~ ., iris, "multinomial", nfolds = 3))
  expect_identical(nlevels(layer(species, "roc", 2L)$PANEL), 3L)
  survival <- ridge_assess(cv_ridge(survival::Surv(time, status) ~ karno + age, survival::veteran, "cox", nfolds = 3))
  expect_length(unique(layer(survival, NULL, 1L)$colour), 4L)
  expect_refused(plot(numbers, "roc"), 'one of "predicted"')
})
