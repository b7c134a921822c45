# Dense gaussian data on the six standard shapes.

suite_kfold <- function() {
  ratios <- numeric()
  table <- rows_of(standard_shapes, function(shape) {
    data <- simulated(shape[1L], shape[2L])
    cv <- cv_ridge(data$x, data$y, foldid = data$foldid)
    base <- seconds(curve <- base_cv(data$x, data$y, cv$lambda, data$foldid))
    agree(cv$cvm, curve, 1e-7)
    row <- against_cv_glmnet(replace(data, "name", shape_name(shape[1L], shape[2L])))
    ours <- attr(row, "ours")
    ratios <<- c(ratios, attr(row, "theirs") / ours)
    alone <- seconds(cv_ridge(data$x, data$y, threads = 1))
    c(row[-2L], "base R" = ratio(base, ours), "one thread" = ratio(alone, ours))
  })
  rbind(table, c("geometric mean", "", ratio(exp(mean(log(ratios))), 1), rep("", 4L)))
}

suite_loo <- function() {
  rows_of(standard_shapes, function(shape) {
    data <- simulated(shape[1L], shape[2L])
    lambda <- ridge_fit(data$x, data$y, standardize = FALSE)$lambda
    theirs <- python("loo", data, lambda)
    same <- suppressWarnings(cv_ridge(data$x, data$y, lambda = lambda, method = "loo", standardize = FALSE))
    agree(min(same$cvm), theirs[2L], 1e-6)
    ours <- seconds(cv_ridge(data$x, data$y, method = "loo"))
    list("n × p" = shape_name(shape[1L], shape[2L]), seconds = shown(ours), RidgeCV = ratio(theirs[1L], ours))
  })
}

suite_fit <- function() {
  rows_of(standard_shapes, function(shape) {
    data <- simulated(shape[1L], shape[2L])
    theirs <- python("one", data, 10)
    agree(ridge_fit(data$x, data$y, lambda = 10, standardize = FALSE)$beta, theirs[-1L], 1e-8)
    path <- glmnet::glmnet(data$x, data$y, alpha = 0)
    # By default glmnet stops far from the solution, so the comparison has its own tolerance.
    tight <- glmnet::glmnet(data$x, data$y, alpha = 0, lambda = path$lambda[1L], control = list(thresh = 1e-22))
    agree(ridge_fit(data$x, data$y, lambda = path$lambda[1L], alpha = 0)$beta, tight$beta[, 1L], 1e-4)
    whole <- seconds(ridge_fit(data$x, data$y))
    one <- seconds(ridge_fit(data$x, data$y, lambda = 10))
    list(
      "n × p" = shape_name(shape[1L], shape[2L]), "path, seconds" = shown(whole),
      glmnet = ratio(seconds(glmnet::glmnet(data$x, data$y, alpha = 0, lambda = path$lambda)), whole),
      "one λ, seconds" = shown(one), Ridge = ratio(theirs[1L], one)
    )
  })
}

# With the folds given, R's serial sample() is left out.
suite_growth <- function() {
  rows_of(c(1e5, 1e6, 1e7), function(n) {
    data <- simulated(n, 50)
    given <- seconds(cv_ridge(data$x, data$y, foldid = data$foldid))
    list(
      "n × p" = shape_name(n, 50), "folds drawn" = shown(seconds(cv_ridge(data$x, data$y))),
      "folds given" = shown(given),
      "one thread" = ratio(seconds(cv_ridge(data$x, data$y, foldid = data$foldid, threads = 1)), given),
      "leave-one-out" = shown(seconds(cv_ridge(data$x, data$y, method = "loo")))
    )
  })
}
