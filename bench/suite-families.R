# The other families, 10-fold, against cv.glmnet on its own grid and the same folds; then default
# call against default call, where our path is longer.

family_data <- function(family, n, p) {
  data <- simulated(n, p)
  link <- function() drop(scale(data$x %*% rnorm(p)))
  data$y <- switch(family,
    binomial = rbinom(n, 1L, plogis(2 * link())),
    poisson = rpois(n, exp(0.7 * link())),
    multinomial = factor(max.col(replicate(4L, 1.5 * link() - log(rexp(n))))),
    cox = survival::Surv(rexp(n, exp(link())), rbinom(n, 1L, 0.7)),
    mgaussian = replicate(20L, link() + rnorm(n))
  )
  data
}

family_row <- function(name, family, data) {
  theirs <- seconds(reference <- glmnet::cv.glmnet(data$x, data$y, family = family, alpha = 0, foldid = data$foldid))
  run <- function(...) {
    arguments <- c(list(data$x, data$y, family, foldid = data$foldid, ...), if (family == "cox") list(ties = "breslow"))
    suppressWarnings(do.call(cv_ridge, arguments))
  }
  same <- seconds(ours <- run(lambda = reference$lambda, alpha = 0))
  # cv.glmnet stops at a loose tolerance, so only its more penalised errors can be compared.
  agree(ours$cvm[5:20], reference$cvm[5:20], 0.02)
  default <- seconds(run())
  list(
    family = family, data = name, "its grid, seconds" = shown(same), cv.glmnet = ratio(theirs, same),
    "default, seconds" = shown(default), "cv.glmnet " = ratio(theirs, default)
  )
}

suite_families <- function() {
  cases <- list(
    list("binomial", 5e4, 100), list("binomial", 5000, 500), list("binomial", 300, 1e4),
    list("poisson", 2e4, 100), list("poisson", 300, 5000), list("multinomial", 1e4, 50),
    list("multinomial", 200, 3000), list("cox", 2e4, 50), list("cox", 200, 3000), list("mgaussian", 1e4, 100)
  )
  rows_of(cases, function(case) family_row(shape_name(case[[2L]], case[[3L]]), case[[1L]], do.call(family_data, case)))
}

suite_real <- function() {
  cells <- modeldata::cells
  liver <- stats::na.omit(survival::nafld1[c("futime", "status", "age", "male", "weight", "height", "bmi")])
  jobs <- modeldata::hpc_data
  cases <- list(
    list("cells, 2,019 × 56", "binomial", with_folds(as.matrix(cells[-(1:2)]), cells$class)),
    list("hpc_data, 4,331 × 23", "multinomial", with_folds(model.matrix(class ~ ., jobs)[, -1L], jobs$class)),
    list("nafld1, 12,588 × 5", "cox", with_folds(as.matrix(liver[-(1:2)]), survival::Surv(liver$futime, liver$status)))
  )
  rows_of(cases, function(case) do.call(family_row, case))
}

suite_responses <- function() {
  data <- simulated(5000, 500)
  y <- data$x %*% matrix(rnorm(5e5, sd = 0.05), 500L) + rnorm(5e6)
  rows_of(c("kfold", "loo", "gcv"), function(method) {
    time <- seconds(cv_ridge(data$x, y, method = method, per.response = TRUE))
    list("1,000 responses on 5,000 × 500" = method, seconds = shown(time))
  })
}
