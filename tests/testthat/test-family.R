lung <- stats::na.omit(survival::lung[c("time", "status", "age", "sex", "ph.ecog", "wt.loss")])

test_that("a penalty off the path is solved for", {
  path <- ridge_fit(cars_x, mtcars$am, "binomial")
  expect_digits(coef(path, s = 0.032), c(12.6635147, -5.14704141, 0.0443754745, -0.0186740833), 7L)
  expect_close(coef(path, s = c(0.032, 9, 0.032))[, 3L], coef(path, s = 0.032), 1e-6)
  expect_close(ridge_fit(cars_x, mtcars$am, "binomial", df = 1:2)$df, 1:2, 1e-6)
  expect_refused(coef(update(path, model = FALSE), s = 0.032), "model = FALSE", "needs_rows")
})

test_that("on glmnet's scale, every measure equals converged cv.glmnet's", {
  lambda <- 10^seq(1, -2, length.out = 8L)
  for (family in c(likelihoods, "mgaussian")) {
    data <- simulate_family(if (family == "mgaussian") "poisson" else family, 150L, 5L, 2)
    if (family == "mgaussian") data$y <- cbind(data$y, data$y^2 + data$x[, 1L])
    shared <- list(
      data$x, data$y, family = family, lambda = lambda, foldid = rep(1:3, 50L), weights = rep(1:2, 75L),
      penalty.factor = 0:4
    )
    for (measure in check_family(family)$measures) {
      ours <- suppressWarnings(
        do.call(cv_ridge, c(shared, alpha = 0, type.measure = measure, if (family == "cox") list(ties = "breslow")))
      )
      theirs <- suppressWarnings(do.call(converged, c(glmnet::cv.glmnet, shared, type.measure = measure)))
      expect_close(ours$cvm, theirs$cvm, 1e-6, label = paste(family, measure))
      expect_close(ours$cvsd, theirs$cvsd, 1e-5, label = paste(family, measure))
      expect_close(
        c(ours$lambda.min, ours$lambda.1se), c(theirs$lambda.min, theirs$lambda.1se), label = paste(family, measure)
      )
    }
    expect_close(
      predict(ours, data$x, s = lambda, type = "response"), predict(theirs, data$x, s = lambda, type = "response"), 1e-6
    )
    expect_close(ours$fit$dev.ratio, theirs$glmnet.fit$dev.ratio, 1e-6, label = family)
  }
})

test_that("without a penalty the fit and its generics equal glm's", {
  tight <- list(epsilon = 1e-14, maxit = 100L)
  calls <- alist(
    glm(am ~ wt + qsec, family = binomial, data = transform(mtcars, am = factor(replace(am, 1:4, 0:1)))),
    glm(cbind(ncases, ncontrols) ~ agegp + alcgp, family = binomial(), data = esoph),
    glm(breaks ~ wool + tension + offset(log(w)), family = "poisson", data = cbind(warpbreaks, w = 1:3), weights = w)
  )
  generics <- c(
    coef, vcov, deviance, logLik, df.residual, fitted, residuals, hatvalues, rstandard, cooks.distance,
    function(fit) residuals(fit, type = "pearson"),
    function(fit) predict(fit, type = "response", se.fit = TRUE)[1:2],
    function(fit) summary(fit)[c("coefficients", "aic", "null.deviance", "df.null")]
  )
  for (call in calls) {
    ours <- eval(as.call(c(quote(ridge_fit), as.list(call)[-1L], lambda = 0)))
    theirs <- eval(as.call(c(as.list(call), control = quote(tight))))
    for (generic in generics) expect_equal(generic(ours), generic(theirs), tolerance = 1e-7)
    expect_equal(confint(ours), confint.default(theirs), tolerance = 1e-7)
  }
  expect_output(print(summary(ours)), "Residual deviance")
})

test_that("without a penalty a Cox fit equals coxph's", {
  strata <- survival::strata
  formula <- survival::Surv(time %/% 30, status) ~ age + factor(ph.ecog > 0) + wt.loss + strata(sex)
  for (ties in c("efron", "breslow")) {
    weights <- rep_len(1:3, nrow(lung))
    ours <- ridge_fit(formula, lung, "cox", 0, ties = ties, weights = weights)
    theirs <- survival::coxph(formula, lung, ties = ties, weights = weights, eps = 1e-11)
    expect_equal(summary(ours)$coefficients, summary(theirs)$coefficients, tolerance = 1e-7)
    expect_equal(c(logLik(ours), AIC(ours), BIC(ours)), c(logLik(theirs), AIC(theirs), BIC(theirs)))
    expect_equal(residuals(ours), residuals(theirs), tolerance = 1e-7)
    expect_close(predict(ours, lung[-4L]), model.matrix(theirs) %*% coef(theirs))
    expect_output(print(ours), paste(ties, "ties"), ignore.case = TRUE)
  }
  y <- glmnet::stratifySurv(survival::Surv(lung$time %/% 30 + 1, lung$status), lung$sex)
  expect_close(coef(ridge_fit(model.matrix(theirs), y, "cox", 0, ties = ties, weights = weights)), coef(theirs))
})

test_that("without a penalty a multinomial fit equals nnet's", {
  ours <- ridge_fit(Species ~ Sepal.Length, iris, "multinomial", 0)
  theirs <- nnet::multinom(Species ~ Sepal.Length, iris, trace = FALSE, reltol = 1e-15, maxit = 1000L)
  expect_close(coef(ours)[, -1L] - coef(ours)[, 1L], t(coef(theirs)), 1e-6)
  expect_close(AIC(ours), AIC(theirs))
  expect_identical(unname(predict(ours, iris, type = "class")), predict(theirs, iris))
})

test_that("separated data converge at any positive penalty, and have no optimum at none", {
  x <- cbind(a = c(-3:-1, 1:3), b = c(1, 0, 1, 0, 0, 1))
  y <- rep(0:1, each = 3L)
  for (lambda in 10^c(-2, -6, -10)) {
    ours <- coef(ridge_fit(x, y, "binomial", lambda))
    expect_close(ours, oracle_optimum(ours, "binomial", x, y, lambda), 1e-6)
  }
  separated <- "No finite coefficients"
  expect_refused(ridge_fit(x, y, "binomial", 0), separated, "unavailable")
  expect_refused(ridge_fit(x, y, "binomial", 1, penalty.factor = 0:1), "unpenalised predictors", "unavailable")
  expect_refused(ridge_fit(am ~ wt + I(gear == 5), mtcars, "binomial", 0), separated, "unavailable")
  expect_refused(ridge_fit(x, c(0, 2, 0, 1, 3, 0), "poisson", 0), separated, "unavailable")
  expect_refused(ridge_fit(Species ~ ., iris, "multinomial", 0), separated, "unavailable")
  expect_refused(ridge_fit(x, survival::Surv(1:6, rep(1, 6L)), "cox", 0), separated, "unavailable")
})

test_that("the default path brackets the best penalty", {
  for (family in likelihoods) {
    data <- simulate_family(family, 80L, 10L, 3)
    folds <- rep(1:4, 20L)
    cv <- cv_ridge(data$x, data$y, family, foldid = folds)
    fine <- cv_ridge(data$x, data$y, family, 10^seq(4, -4, by = -0.02), foldid = folds)
    expect_lte(min(cv$cvm), 1.001 * min(fine$cvm))
    expect_lt(cv$fit$df[1L], 0.01)
  }
})

test_that("a level missing from a training set does not end the run", {
  x <- cbind(cars_x, cars_folds == 1L)
  cv <- cv_ridge(x, mtcars$carb, "poisson", 2, foldid = cars_folds, keep = TRUE)
  out <- cars_folds == 1L
  expect_close(
    cv$fit.preval[out], predict(ridge_fit(cars_x[!out, ], mtcars$carb[!out], "poisson", 2), cars_x[out, ]), 1e-6
  )
})

test_that("one-step leave-one-out is close to real refits", {
  for (family in c("binomial", "poisson")) {
    data <- simulate_family(family, 200L, 10L)
    run <- function(...) cv_ridge(data$x, data$y, family, 5, standardize = FALSE, keep = TRUE, ...)
    approximate <- run(method = "loo")
    exact <- run(foldid = 1:200)
    moves <- exact$fit.preval - predict(exact)
    expect_close(approximate$fit.preval - predict(exact), moves, 0.03)
    expect_output(print(approximate), "approximate leave-one-out")
  }
  expect_refused(cv_ridge(Species ~ ., iris, "multinomial", method = "loo"), "has `method` \"kfold\", not \"loo\"")
})

test_that("each way to write a binary response gives one fit", {
  fit <- function(y) ridge_fit(cars_x, y, "binomial", 1)
  am <- mtcars$am
  for (y in list(am == 1, factor(am, labels = c("auto", "manual")), c("a", "m")[am + 1], cbind(1 - am, am))) {
    expect_close(coef(fit(y)), coef(fit(am)), 1e-14)
  }
  named <- fit(factor(am, labels = c("auto", "manual")))
  expect_identical(predict(named, cars_x, type = "class") == "manual", unname(fitted(named) > 0.5))
  expect_close(
    coef(ridge_fit(cars_x, cars_y, gaussian(), 5 / 32, alpha = 0)), coef(ridge_fit(cars_x, cars_y, lambda = 5))
  )
})

test_that("unusable responses are refused", {
  fit <- function(y, family) ridge_fit(cars_x, y, family)
  expect_refused(fit(mtcars$gear, "binomial"), "between 0 and 1, but row 1 is 4", "data")
  expect_refused(fit(factor(mtcars$gear), "binomial"), "multinomial", "data")
  expect_refused(fit(rep(1, 32L), "binomial"), "two classes", "data")
  expect_refused(fit(replace(mtcars$am > 0, 2L, NA), "binomial"), "row 2", "data")
  expect_refused(fit(-mtcars$carb, "poisson"), "not negative", "data")
  expect_refused(fit(cars_y + 1:32 / 100, "multinomial"), "must hold classes", "data")
  expect_refused(fit(cars_y, "cox"), "right-censored", "data")
  expect_refused(fit(survival::Surv(cars_y, mtcars$am, type = "left"), "cox"), "not left", "data")
  expect_refused(fit(survival::Surv(cars_y, mtcars$am), "gaussian"), "family = \"cox\"")
  expect_refused(ridge_fit(survival::Surv(time, status) ~ age + survival::cluster(sex), lung, "cox"), "not supported")
})

test_that("many responses equal their separate fits", {
  y <- as.matrix(mtcars[c("mpg", "qsec", "drat")])
  cv <- cv_ridge(cbind(mpg, qsec, drat) ~ wt + hp + disp, mtcars, foldid = cars_folds, per.response = TRUE)
  pooled <- update(cv, per.response = FALSE, lambda = cv$lambda)
  expect_close(pooled$cvm, rowSums(cv$cvm))
  expect_identical(dimnames(coef(pooled)), list(c("(Intercept)", colnames(cars_x)), colnames(y)))
  for (name in colnames(y)) {
    alone <- cv_ridge(cars_x, y[, name], foldid = cars_folds)
    expect_lte(min(cv$cvm[, name]), 1.001 * min(alone$cvm))
    expect_close(predict(cv, mtcars)[, name], predict(alone, mtcars, s = cv$lambda.min[[name]]))
    expect_close(cv$fit$beta[[name]], coef(alone, s = cv$lambda)[-1L, ])
    expect_close(residuals(pooled, s = 1:2)[, name, ], residuals(alone, s = 1:2))
  }
})

test_that("very many responses hold no path of coefficients, and are still exact", {
  data <- simulate(150L, 100L)
  y <- withr::with_seed(1, data$y + matrix(rnorm(150L * 520L), 150L) * rep(1:520 / 50, each = 150L))
  folds <- rep(1:3, 50L)
  cv <- cv_ridge(data$x, y, foldid = folds, per.response = TRUE)
  expect_null(cv$fit$beta)
  expect_close(coef(cv)[, 500L], oracle_ridge(data$x, y[, 500L], cv$lambda.min[500L]))
  expect_close(cv$cvm[, 7L], cv_ridge(data$x, y[, 7L], lambda = cv$lambda, foldid = folds)$cvm)
})

test_that("every family prints, summarises and plots", {
  withr::local_pdf(NULL)
  fits <- lapply(likelihoods, function(family) with(simulate_family(family, 60L, 4L, 2), cv_ridge(x, y, family)))
  several <- cv_ridge(cars_x, cbind(cars_y, mtcars$qsec))
  for (cv in c(fits, list(several, update(several, per.response = TRUE)))) {
    for (object in list(cv, cv$fit, summary(cv), summary(cv$fit))) expect_output(print(object), "Ridge regression")
    for (type in c("cv", "path", "coef", "residuals")) expect_silent(plot(cv, type))
  }
})

test_that("a likelihood's results are identical for any number of threads", {
  for (family in likelihoods) {
    data <- simulate_family(family, 4000L, 6L)
    run <- function(threads) cv_ridge(data$x, data$y, family, foldid = rep(1:4, 1000L), threads = threads)$cvm
    expect_identical(run(1), run(3))
  }
})

test_that("a likelihood whose optimum is the null model is solved", {
  null <- function(...) unname(coef(ridge_fit(...), s = 1))
  expect_equal(null(cars_x, rep(5, 32L), "poisson"), c(log(5), 0, 0, 0))
  expect_equal(null(cars_x, rep(0.3, 32L), "binomial"), c(qlogis(0.3), 0, 0, 0))
  expect_equal(null(cars_x, mtcars$carb, "poisson", offset = log(mtcars$carb)), numeric(4L))
  expect_equal(null(rep(1, 32L), mtcars$am, "binomial"), c(qlogis(13 / 32), 0))
  expect_equal(null(cars_x, mtcars$am, "binomial", penalty.factor = rep(Inf, 3L)), c(qlogis(13 / 32), 0, 0, 0))
  expect_equal(null(rep(1, 32L), survival::Surv(cars_y, mtcars$am), "cox"), 0)
})

test_that("a row of zero weight is predicted by its fold's model", {
  weights <- c(0, rep(1, 31L))
  cv <- cv_ridge(cars_x, mtcars$carb, "poisson", 2, foldid = cars_folds, weights = weights, keep = TRUE)
  refit <- ridge_fit(cars_x, mtcars$carb, "poisson", 2, weights = as.numeric(cars_folds != 1L))
  expect_close(cv$fit.preval[1L], predict(refit)[1L], 1e-6)
})

test_that("Poisson rates keep the promise over the whole range that is accepted", {
  slopes <- coef(glm(carb ~ wt + hp + disp, poisson, mtcars, control = list(epsilon = 1e-14)))[-1L]
  for (size in c(1e-8, 1e49)) {
    expect_close(coef(ridge_fit(cars_x, mtcars$carb * size, "poisson", 0))[-1L], slopes, 1e-6)
  }
  for (size in c(1e-12, 1e60)) expect_refused(ridge_fit(cars_x, mtcars$carb * size, "poisson"), "Rescale", "data")
})

test_that("the level of an offset moves only the intercept", {
  responses <- list(poisson = mtcars$carb, binomial = mtcars$am, multinomial = factor(mtcars$gear))
  for (family in names(responses)) {
    y <- responses[[family]]
    run <- function(offset) cv_ridge(cars_x, y, family, foldid = cars_folds, offset = offset, keep = TRUE)
    offset <- if (family == "multinomial") cbind(mtcars$vs, 0, mtcars$am) else mtcars$vs
    plain <- run(offset)
    for (level in c(700, -1e5)) {
      moved <- run(offset + if (family == "multinomial") rep(c(level, 0, -level), each = 32L) else level)
      expect_close(c(moved$fit$null.deviance, moved$lambda.min), c(plain$fit$null.deviance, plain$lambda.min))
      expect_close(moved$fit.preval, plain$fit.preval)
      expect_close(fitted(moved, s = 0.3), fitted(plain, s = 0.3))
    }
  }
})

test_that("an exposure whose log() was forgotten is fitted as glm() fits it, or refused", {
  ours <- ridge_fit(carb ~ wt + offset(qsec), mtcars, "poisson", 0)
  theirs <- glm(carb ~ wt + offset(qsec), poisson, mtcars, control = list(epsilon = 1e-14, maxit = 100L))
  expect_close(c(coef(ours), ours$null.deviance), c(coef(theirs), theirs$null.deviance), 1e-6)
  expect_refused(ridge_fit(carb ~ wt + offset(disp), mtcars, "poisson"), "exposure as its `log", "data")
  expect_refused(ridge_fit(carb ~ 0 + wt, mtcars, "poisson", offset = rep(700, 32L)), "too large", "data")
})

test_that("a family is rebuilt from a fit's settings, which hold no functions", {
  fit <- ridge_fit(cars_x, cbind(time = cars_y, status = 1), "cox", 1, ties = "breslow")
  expect_identical(family_of(fit$settings)$parameters, list(ties = "breslow"))
  expect_identical(check_family("cox")$parameters, list(ties = "efron"))
  expect_false(any(rapply(unclass(fit), is.function)))
})

test_that("every family declares known methods, measures and features, and has what they need", {
  for (name in names(family_constructors())) {
    family <- check_family(name)
    expect_identical(family$name, name)
    expect_identical(setdiff(family$methods, names(validation_methods)), character())
    expect_identical(setdiff(family$measures, names(measure_labels)), character())
    expect_identical(setdiff(family$features, names(family_features)), character())
    expect_identical(is.function(family$log_likelihood), supports(family, "likelihood"))
    if (supports(family, "influence")) expect_true(is.function(family$mean_derivative))
    if (any(family$measures %in% ranking_measures)) expect_true(is.function(family$event_times))
  }
})

test_that("only a family's own file compares anything with a family's name", {
  families <- names(family_constructors())
  # The comparisons in parsed code that mention one of those names.
  comparisons <- function(code) {
    if (!is.recursive(code)) {
      return(character())
    }
    comparers <- c("==", "!=", "%in%", "identical", "match", "is.element", "grepl", "startsWith", "endsWith")
    words <- if (rlang::is_call(code, "switch")) names(code) else if (rlang::is_call(code, comparers)) strings(code)
    c(if (any(words %in% families)) deparse1(code), unlist(lapply(as.list(code), comparisons)))
  }
  strings <- function(code) if (is.call(code)) unlist(lapply(as.list(code), strings)) else if (is.character(code)) code
  expect_length(comparisons(expression(f(a == "cox"), a %in% c("poisson"), function(a) switch(a, binomial = 1))), 3L)

  files <- list.files(test_path("..", "..", "R"), "[.]R$", full.names = TRUE)
  skip_if(length(files) == 0L, "it needs the package's sources")
  for (file in files[!startsWith(basename(files), "family-")]) {
    expect_identical(as.character(comparisons(parse(file, keep.source = FALSE))), character(), label = basename(file))
  }
})
