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
