Surv <- survival::Surv # nolint: object_name_linter.
strata <- survival::strata

# coxph() at our coefficients.
fixed_coxph <- function(formula, data, fit, ties, ...) {
  arguments <- list(formula, data, init = coef(fit), ties = ties, control = survival::coxph.control(iter.max = 0L))
  do.call(survival::coxph, c(arguments, robust = FALSE, model = TRUE, list(...)))
}

expect_same_curves <- function(ours, theirs, parts = NULL) {
  for (part in c("time", "n.risk", "n.event", "n.censor", "surv", "cumhaz", "strata", "n", parts)) {
    expect_equal(ours[[part]], theirs[[part]], tolerance = 1e-6, ignore_attr = "dimnames", label = part)
  }
}

heart <- transform(survival::heart, w = 1 + id %% 3L / 2, stop = ceiling(stop / 10), start = floor(start / 10))
heart_formulas <- list(
  Surv(start, stop, event) ~ age + year + transplant + strata(surgery),
  Surv(start, stop, event) ~ age + transplant + offset(year / 10),
  Surv(stop, event) ~ age + year + strata(surgery, transplant)
)

test_that("start-stop times with strata, weights and both tie rules give coxph()'s fit", {
  for (ties in c("efron", "breslow")) {
    for (formula in heart_formulas) {
      fit <- ridge_fit(formula, heart, family = "cox", ties = ties, weights = w, lambda = 0)
      expected <- survival::coxph(formula, heart, ties = ties, weights = w, robust = FALSE, eps = 1e-11)
      expect_close(coef(fit), coef(expected), 1e-6)
      expect_close(vcov(fit), vcov(expected), 1e-6)
      expect_close(logLik(fit), logLik(expected), 1e-8)
      expect_close(residuals(fit), residuals(expected), 1e-6)
      expect_close(summary(fit)$ratios, summary(expected)$conf.int[, -2L], 1e-6)
      expect_equal(summary(fit)[c("n", "nevent", "concordance")], summary(expected)[c("n", "nevent", "concordance")])
    }
  }
  x <- data.matrix(survival::heart[c("age", "year", "surgery", "transplant")])
  y <- with(survival::heart, Surv(start, stop, event))
  lasso <- ridge_fit(x, y, "cox", ties = "breslow", alpha = 1, lambda = 0.02)
  expect_close(coef(lasso), c(0.0219036888, -0.125235679, -0.500289914, 0), 1e-6)
})

test_that("cutting follow-up into episodes changes no fit and no cross-validation", {
  whole <- transform(survival::veteran, fold = rep_len(1:4, 137L))
  episodes <- survival::survSplit(Surv(time, status) ~ ., whole, cut = c(7, 30, 100, 200))
  for (alpha in 0:1) {
    run <- function(response, data, ...) {
      formula <- stats::reformulate(c("karno", "age", "celltype", "strata(trt)"), response)
      suppressWarnings(cv_ridge(
        formula, data, family = "cox", foldid = fold, lambda = c(50, 5, 0.5), standardize = FALSE, alpha = alpha,
        lambda.scale = "textbook", ...
      ))
    }
    both <- function(...) {
      list(run(quote(Surv(time, status)), whole, ...), run(quote(Surv(tstart, time, status)), episodes, ...))
    }
    found <- both()
    expect_close(found[[2L]]$fit$beta, found[[1L]]$fit$beta, 1e-6)
    expect_close(found[[2L]]$cvm * nrow(episodes), found[[1L]]$cvm * nrow(whole), 1e-6)
  }
})

test_that("the measure C of start-stop times is survival's", {
  folds <- heart$id %% 3L
  x <- as.matrix(heart[c("age", "year")])
  y <- with(heart, Surv(start, stop, event))
  cv <- suppressWarnings(cv_ridge(x, y, "cox", lambda = 5, foldid = folds, type.measure = "C", keep = TRUE))
  of_fold <- function(rows) survival::concordancefit(y[rows], cv$fit.preval[rows, 1L], reverse = TRUE)$concordance
  rows <- split(seq_along(folds), folds)
  expect_close(cv$cvm, weighted.mean(vapply(rows, of_fold, 0), lengths(rows)))
})

test_that("a subject of huge risk leaves no rounding error behind", {
  late <- withr::with_seed(1, data.frame(start = 0, stop = runif(60L, 1, 2), event = 1, x = rnorm(60L), o = 0))
  both <- rbind(late, transform(late, start = 5, stop = stop + 5, o = 80))
  run <- function(formula) coef(ridge_fit(formula, both, family = "cox", lambda = 0))
  expect_close(run(Surv(start, stop, event) ~ x + offset(o)), run(Surv(stop, event) ~ x + strata(start)), 1e-6)
})

test_that("survfit() is that of coxph(), with its limits where there is no penalty", {
  patients <- heart[c(3L, 4L, 100L), ]
  for (ties in c("efron", "breslow")) {
    for (formula in heart_formulas) {
      path <- ridge_fit(formula, heart, family = "cox", ties = ties, weights = w, lambda = c(20, 0))
      for (lambda in path$lambda) {
        fit <- update(path, lambda = lambda)
        cox <- fixed_coxph(formula, heart, fit, ties, weights = heart$w)
        errors <- if (lambda == 0) c("std.err", "lower", "upper")
        for (newdata in list(patients, patients[1L, ])) {
          ours <- survival::survfit(path, newdata, s = lambda, conf.type = "log-log")
          expect_same_curves(ours, survival::survfit(cox, newdata, conf.type = "log-log"), errors)
        }
        expect_equal(survival::concordance(fit)[1:4], survival::concordance(cox)[1:4], ignore_attr = TRUE)
      }
    }
  }
  fit <- ridge_fit(heart_formulas[[1L]], heart, family = "cox", lambda = 0)
  cox <- fixed_coxph(heart_formulas[[1L]], heart, fit, "efron")
  expect_same_curves(survival::survfit(fit), survival::survfit(cox), "std.err")
  unplaced <- patients[names(patients) != "surgery"]
  expect_same_curves(survival::survfit(fit, unplaced), survival::survfit(cox, unplaced), "std.err")
  expect_equal(
    survival::concordance(fit, newdata = heart[1:90, ])$concordance,
    survival::concordance(cox, newdata = heart[1:90, ])$concordance
  )
  expect_output(print(survival::survfit(fit, patients)), "median")
  expect_output(print(survival::concordance(fit)), "Concordance")
})

test_that("predicted survival is read off those curves, and an incomplete row gives NA", {
  x <- as.matrix(survival::veteran[c("karno", "age")])
  y <- with(survival::veteran, Surv(time, status))
  fit <- ridge_fit(x, y, "cox", ties = "breslow", alpha = 1, lambda = 0.02)
  found <- predict(fit, cbind(karno = c(60, NA), age = x[1L, 2L]), type = "survival", times = c(30, 180))
  expect_close(found[1L, ], c(0.731157303, 0.191554836), 1e-6)
  expect_identical(is.na(found), matrix(c(FALSE, TRUE), 2L, 2L, dimnames = list(NULL, c("30", "180"))))

  fit <- ridge_fit(heart_formulas[[3L]], heart, family = "cox", lambda = 3)
  times <- c(20, 0, 3)
  curves <- summary(survival::survfit(fit, heart[1:9, ]), times = times, extend = TRUE)
  expected <- matrix(curves$surv, ncol = 3L, byrow = TRUE)[, match(times, curves$time[1:3])]
  expect_close(predict(fit, heart[1:9, ], type = "survival", times = times), expected)
  expect_close(predict(fit, type = "survival", times = 3)[1:9, ], expected[, 3L])
  expect_warning(predict(fit, heart[1L, ], type = "survival", times = 1e4), "followed", class = "exactridge_warning")
})

test_that("a fit without its rows predicts survival in a new process, and holds no subject", {
  lung <- transform(survival::lung, time = time + (status == 1) * seq_along(time) / 1000)
  formula <- survival::Surv(time, status) ~ age + ph.ecog + survival::strata(sex)
  whole <- ridge_fit(formula, lung, family = "cox", lambda = 10)
  shared <- ridge_fit(formula, lung, family = "cox", lambda = 10, model = FALSE)
  predicted <- function(fit, rows) predict(fit, rows, type = "survival", times = c(100, 365))
  expect_identical(in_new_process(predicted, list(shared, lung[1:8, ])), predicted(whole, lung[1:8, ]))
  expect_same_curves(survival::survfit(shared, lung[6:7, ]), survival::survfit(whole, lung[6:7, ], censor = FALSE))
  held <- rapply(unclass(shared), identity, "numeric", how = "unlist")
  expect_lte(sum(lung$time[lung$status == 1] %in% held), 2L)
  expect_refused(survival::survfit(shared, se.fit = TRUE), "needs the rows", "needs_rows")
  path <- ridge_fit(formula, lung, family = "cox", model = FALSE)
  expect_refused(predict(path, lung, path$lambda[9L], "survival", times = 1), "a fit of one penalty", "needs_rows")
})

test_that("strata and times that cannot be used are refused", {
  fit <- ridge_fit(heart_formulas[[1L]], heart, family = "cox", lambda = 1)
  at <- function(newdata, ...) predict(fit, newdata, type = "survival", times = 5, ...)
  expect_refused(at(transform(heart, surgery = 2)), "no stratum \"surgery=2\"", "data")
  expect_refused(at(heart[names(heart) != "surgery"]), "`newdata` with `surgery`")
  expect_identical(unname(is.na(at(transform(heart[1:2, ], surgery = c(NA, 1)))[, 1L])), c(TRUE, FALSE))
  expect_refused(predict(fit, heart, type = "survival"), "needs `times`")
  expect_refused(predict(fit, heart, times = 1), "go only with")
  expect_refused(survival::survfit(fit, heart[0L, ]), "has no rows", "data")
  expect_refused(survival::survfit(fit, heart, id = id), "`id` is not an argument")
  expect_refused(survival::survfit(ridge_fit(cars_x, cars_y, lambda = 1)), "gaussian family", "unavailable")
  expect_refused(ridge_fit(cars_x, cbind(start = 2, stop = 1:32, status = 1), "cox"), "row 1 does not", "data")

  x <- as.matrix(heart[c("age", "year")])
  y <- glmnet::stratifySurv(with(heart, Surv(start, stop, event)), heart$surgery)
  by_matrix <- ridge_fit(x, y, "cox", lambda = 1)
  by_formula <- ridge_fit(Surv(start, stop, event) ~ age + year + strata(surgery), heart, family = "cox", lambda = 1)
  expect_close(
    predict(by_matrix, x, type = "survival", times = 5, newstrata = heart$surgery),
    predict(by_formula, heart, type = "survival", times = 5)
  )
})
