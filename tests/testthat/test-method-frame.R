frame_data <- transform(airquality, Month = month.abb[Month], weight = Day / 10, id = seq_along(Day))

test_that("the frame and the terms are lm's", {
  formula <- log(Ozone) ~ Wind + poly(Temp, 2) + Month * log(Day) + cut(Wind, 3) + offset(Temp / 100)
  fit <- ridge_fit(formula, frame_data, lambda = 1, weights = weight, subset = Month != "May")
  reference <- lm(formula, frame_data, weights = weight, subset = Month != "May")
  expect_equal(model.frame(fit), model.frame(reference), ignore_attr = TRUE)
  expect_identical(dimnames(model.frame(fit)), dimnames(model.frame(reference)))
  expect_equal(terms(fit), terms(reference), ignore_attr = c("dataClasses", ".Environment"))
  expect_close(model.matrix(terms(fit), model.frame(fit)), model.matrix(reference))
})

test_that("the frame has no column that the model leaves out, and every column of a long run", {
  fit <- ridge_fit(Temp ~ . - id, frame_data, lambda = 1)
  expect_named(model.frame(fit), c("Temp", setdiff(names(frame_data), c("Temp", "id"))))
  expect_null(fit$data$variables$id)
  data <- simulate(20L, 300L)
  data <- data.frame(y = data$y, g = gl(2L, 10L), `a b` = 1:20, data$x, check.names = FALSE)
  for (sparse in c(FALSE, TRUE)) {
    cv <- cv_ridge(y ~ ., data, method = "loo", sparse = sparse)
    expect_identical(labels(terms(cv)), labels(terms(y ~ ., data = data)))
    expect_equal(model.frame(cv), data, ignore_attr = TRUE)
  }
})

test_that("a Cox model's frame has its strata, and a structured fit's has its own columns", {
  strata <- survival::strata
  fit <- ridge_fit(survival::Surv(time, status) ~ age + strata(sex), survival::lung, "cox", lambda = 1)
  expect_identical(model.frame(fit)[["strata(sex)"]], with(survival::lung, strata(sex)))
  fit <- ridge_fit(mpg ~ wt + hp, mtcars, lambda = 1, penalty.matrix = matrix(c(2, 1, 1, 2), 2L))
  expect_equal(model.frame(fit), mtcars[c("mpg", "wt", "hp")], ignore_attr = TRUE)
})

test_that("a fit without a formula or without rows says so", {
  expect_error(terms(ridge_fit(cars_x, cars_y)), "no formula", class = "exactridge_error_unavailable")
  expect_error(model.frame(ridge_fit(mpg ~ wt, mtcars, model = FALSE)), class = "exactridge_error_needs_rows")
})

test_that("standardised coefficients are those of standardised columns", {
  z <- scale(cars_x) * sqrt(32 / 31)
  for (y in list(cars_y, cbind(a = cars_y, b = mtcars$qsec))) {
    expect_close(coef(ridge_fit(cars_x, y), c(0, 3), standardized = TRUE), coef(ridge_fit(z, y), c(0, 3)))
  }
})

test_that("the error for absent sparse columns has code that supplies them", {
  x <- Matrix::Matrix(cars_x, sparse = TRUE)
  fit <- ridge_fit(x, cars_y)
  newdata <- x[1:3, 3L, drop = FALSE]
  message <- conditionMessage(expect_error(predict(fit, newdata), class = "exactridge_error_data"))
  eval(parse(text = sub("^[^\n]*\n", "", message)))
  x[, 1:2] <- 0
  expect_close(predict(fit, newdata), predict(fit, x[1:3, ]))
})
