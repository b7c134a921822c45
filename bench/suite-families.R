# Other spectra, signals and families, and real data.

suite_hard <- function() {
  cases <- list(
    \() simulated(2500, 2500, "power law"),
    \() simulated(5000, 5000, "power law"),
    \() simulated(2000, 20000, "genotypes"),
    \() named(simulated(1500, 1500, signal = 100), "hardly any noise"),
    \() named(simulated(3300, 3000, signal = 100), "hardly any noise"),
    \() named(simulated(5000, 5000, signal = 100), "hardly any noise"),
    \() named(simulated(1e4, 768, "power law", "binomial", signal = 4), "strong signal"),
    \() named(simulated(1500, 1500, "power law", "binomial", signal = 4), "strong signal"),
    \() named(simulated(5000, 384, "power law", "multinomial", signal = 4, outputs = 10L), "ten classes, strong signal")
  )
  rows_of(cases, function(make) against_cv_glmnet(make()))
}

suite_families <- function() {
  cases <- list(
    list(5e4, 100, "binomial"), list(300, 1e4, "binomial"), list(2e4, 100, "poisson"), list(300, 5000, "poisson"),
    list(1e4, 50, "multinomial"), list(200, 3000, "multinomial"), list(2e4, 50, "cox"), list(200, 3000, "cox"),
    list(1e4, 100, "mgaussian")
  )
  rows_of(cases, function(case) against_cv_glmnet(simulated(case[[1L]], case[[2L]], family = case[[3L]])))
}

# glmnet fits a family object by a loop in R. The survival times are cut into up to five episodes.
suite_links <- function() {
  of_object <- function(family, draw) {
    data <- simulated(2e4, 100)
    data$y <- draw(0.5 * drop(scale(data$y)))
    row <- against_cv_glmnet(replace(data, "family", list(family)))
    replace(row, "family", sprintf("%s, %s", family$family, family$link))
  }
  episodes <- function() {
    data <- simulated(5000, 30, family = "cox")
    whole <- data.frame(time = data$y[, 1L], status = data$y[, 2L], row = seq_len(5000))
    parts <- survival::survSplit(
      data = whole, cut = quantile(whole$time, 1:4 / 5), end = "time", event = "status", start = "start"
    )
    y <- survival::Surv(parts$start, parts$time, parts$status)
    against_cv_glmnet(real("start-stop", "cox", data$x[parts$row, ], y))
  }
  rows_of(list(
    \() of_object(Gamma("log"), \(eta) rgamma(length(eta), 2, scale = exp(eta))),
    \() of_object(binomial("probit"), \(eta) rbinom(length(eta), 1L, pnorm(2 * eta))),
    \() of_object(MASS::negative.binomial(2), \(eta) rnbinom(length(eta), 2, mu = exp(eta))),
    episodes
  ), \(case) case())
}

suite_real <- function() rows_of(real_data, function(make) against_cv_glmnet(make()))

# Without a peer, which would take far longer: how the time grows, and a path beside its cross-validation.
suite_classes <- function() {
  classes <- function(count) {
    \() named(simulated(1e4, 50, "power law", "multinomial", signal = 4, outputs = count), paste(count, "classes"))
  }
  cases <- c(lapply(c(10L, 50L, 200L), classes), \() named(simulated(2000, 20000, "genotypes", "binomial"), "binomial"))
  rows_of(cases, function(make) {
    data <- make()
    list(
      data = data$name, cv_ridge = shown(seconds(cv_ridge(data$x, data$y, data$family))),
      ridge_fit = shown(seconds(ridge_fit(data$x, data$y, data$family)))
    )
  })
}

suite_python <- function() {
  many <- simulated(5000, 500, family = "mgaussian", outputs = 1000L)
  many$x <- scale(many$x)
  lambda <- ridge_fit(many$x, many$y)$lambda
  digits <- real_data$digits()
  each <- function(...) seconds(cv_ridge(many$x, many$y, per.response = TRUE, ...))
  loo <- python("loo", many, lambda)
  same <- cv_ridge(many$x, many$y, lambda = lambda, method = "loo", standardize = FALSE, per.response = TRUE)
  agree(apply(same$cvm, 2L, min), loo[-1L], 1e-6)
  cases <- list(
    list("1,000 responses, 10-fold", each(), python("kfold", many, lambda), "himalaya's RidgeCV"),
    list("1,000 responses, leave-one-out", each(method = "loo"), loo, "scikit-learn's RidgeCV"),
    list(
      "digits", seconds(cv_ridge(digits$x, digits$y, "multinomial")), python("logistic", digits),
      "scikit-learn's LogisticRegressionCV"
    )
  )
  rows_of(cases, function(case) {
    list(case = case[[1L]], seconds = shown(case[[2L]]), against = paste(ratio(case[[3L]][1L], case[[2L]]), case[[4L]]))
  })
}
