skip_if_not_installed("caret")

test_that("caret's resampled errors are those of cv_ridge(), from one fit for each resample", {
  method <- ridge_caret()
  fits <- 0L
  fit <- method$fit
  method$fit <- function(...) {
    fits <<- fits + 1L
    fit(...)
  }
  control <- caret::trainControl(
    "cv", index = lapply(c(a = 1, b = 2, c = 3, d = 4), function(k) which(cars_folds != k))
  )
  model <- caret::train(cars_x, cars_y, method = method, trControl = control, tuneLength = 6L, weights = cars_weights)
  expect_identical(fits, 5L)
  cv <- suppressWarnings(
    cv_ridge(cars_x, cars_y, lambda = model$results$lambda, foldid = cars_folds, weights = cars_weights, keep = TRUE)
  )
  expect_close(model$results$MAE[order(-model$results$lambda)], colMeans(abs(cars_y - cv$fit.preval)))
  expect_close(predict(model, cars_x), predict(cv, cars_x, s = model$bestTune$lambda))
})

test_that("caret gets classes and their probabilities", {
  withr::local_seed(1)
  control <- caret::trainControl("cv", number = 3L, classProbs = TRUE)
  for (data in list(iris, droplevels(iris[51:150, ]))) {
    model <- caret::train(Species ~ ., data, method = ridge_caret(), trControl = control, tuneLength = 4L)
    probabilities <- predict(model, data, type = "prob")
    expect_identical(names(probabilities)[max.col(probabilities, "first")], as.character(predict(model, data)))
    expect_gt(max(model$results$Accuracy), 0.9)
  }
})

test_that("caret may impute, and may name the family", {
  withr::local_seed(1)
  train <- function(...) caret::train(..., method = ridge_caret(), trControl = caret::trainControl("cv", number = 3L))
  # No row is complete.
  holes <- replace(cars_x, cbind(1:32, rep_len(1:3, 32L)), NA)
  filled <- apply(holes, 2L, function(values) replace(values, is.na(values), median(values, na.rm = TRUE)))
  for (x in list(holes, as.data.frame(holes))) {
    model <- train(x, cars_y, preProcess = "medianImpute")
    expect_close(coef(model$finalModel), oracle_ridge(filled, cars_y, model$bestTune$lambda))
  }
  model <- train(cars_x, mtcars$carb, family = "poisson")
  expect_close(predict(model, cars_x), fitted(ridge_fit(cars_x, mtcars$carb, "poisson", model$bestTune$lambda)), 1e-6)
})

test_that("caret tunes alpha with the penalty", {
  index <- lapply(c(a = 1, b = 2, c = 3, d = 4), function(k) which(cars_folds != k))
  model <- caret::train(
    cars_x, cars_y, method = ridge_caret(c(0, 0.5, 1)), trControl = caret::trainControl("cv", index = index)
  )
  mae <- function(lambda, alpha) {
    cv_ridge(cars_x, cars_y, lambda = lambda, alpha = alpha, foldid = cars_folds, type.measure = "mae")$cvm
  }
  expect_identical(nrow(model$results), 9L)
  expect_close(model$results$MAE, mapply(mae, model$results$lambda, model$results$alpha))
  best <- ridge_fit(cars_x, cars_y, lambda = model$bestTune$lambda, alpha = model$bestTune$alpha)
  expect_close(predict(model, cars_x), predict(best, cars_x))
})

test_that("varImp() gives the standardised slopes", {
  skip_if_not_installed("caret")
  control <- caret::trainControl("none")
  model <- caret::train(cars_x, cars_y, ridge_caret(), trControl = control, tuneGrid = data.frame(lambda = 3))
  expected <- abs(coef(ridge_fit(cars_x, cars_y), 3, standardized = TRUE)[-1L])
  expect_close(caret::varImp(model, scale = FALSE)$importance$Overall, expected)
  model <- caret::train(
    Species ~ ., iris, method = ridge_caret(), trControl = control, tuneGrid = data.frame(lambda = 3)
  )
  expect_named(caret::varImp(model)$importance, levels(iris$Species))
})
