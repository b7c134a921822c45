mixed <- transform(
  mtcars, cyl = factor(cyl), gear = ordered(gear), am = am == 1, vs = c("v", "s")[vs + 1],
  day = as.Date("2020-01-01") + seq_len(32L)^2
)

test_that("formulas are coded, fitted and predicted as lm does", {
  formulas <- list(
    mpg ~ ., mpg ~ . - hp + log(hp), mpg ~ cyl * wt + hp, mpg ~ wt + cyl:wt, mpg ~ 0 + wt + cyl + vs,
    log(mpg) ~ poly(hp, 3) + splines::ns(wt, 3) + gear, mpg ~ scale(wt) + am + offset(qsec / 2),
    mpg ~ (wt + hp + am)^2, mpg ~ day + I(wt^2) + I(hp > 100)
  )
  for (formula in formulas) {
    fit <- ridge_fit(formula, mixed, lambda = 0)
    reference <- lm(formula, mixed)
    expect_equal(coef(fit), coef(reference), tolerance = 1e-9)
    expect_equal(model.matrix(fit), model.matrix(reference), tolerance = 1e-14)
    expect_equal(predict(fit, mixed[c(3L, 9L), ]), predict(reference, mixed[c(3L, 9L), ]), tolerance = 1e-9)
  }
})

test_that("formula and data are told apart however they are passed", {
  expected <- ridge_fit(cars_x, cars_y)$beta
  formula <- mpg ~ wt + hp + disp
  expect_identical(ridge_fit(data = mtcars, formula = formula)$beta, expected)
  expect_identical((mtcars |> ridge_fit(formula))$beta, expected)
  expect_identical(with(mtcars, ridge_fit(mpg ~ wt + hp + disp))$beta, expected)
  expect_identical(ridge_fit(mtcars[colnames(cars_x)], mtcars["mpg"])$beta, expected)
  for (convert in list(tibble::as_tibble, data.table::as.data.table, as.list, as.matrix)) {
    expect_identical(ridge_fit(formula, convert(mtcars))$beta, expected)
  }
  big <- transform(mtcars, hp = bit64::as.integer64(hp))
  expect_identical(ridge_fit(formula, big)$beta, expected)
  expect_identical(ridge_fit(iris[-1L], iris[[1L]])$beta, ridge_fit(Sepal.Length ~ ., iris)$beta)
})

test_that("missing rows and subsets drop weights and folds in step", {
  holes <- transform(mixed, wt = replace(wt, 3L, NA), w = replace(cars_weights, 5L, NA), part = cars_folds)
  cv <- cv_ridge(mpg ~ wt + cyl, holes, weights = w, foldid = part, subset = cyl != "6")
  clean <- droplevels(stats::na.omit(holes[holes$cyl != "6", ]))
  expect_identical(cv$cvm, cv_ridge(mpg ~ wt + cyl, clean, weights = w, foldid = part)$cvm)
  expect_output(print(cv), "2 observations deleted due to missingness")
  expect_refused(ridge_fit(mpg ~ wt, holes, na.action = na.fail), "`wt` has 1 missing value", "data")
  expect_refused(ridge_fit(mpg ~ ., cbind(mtcars, empty = NA)), "No row is complete.*`empty`", "data")
})

test_that("full contrasts make predictions independent of the reference level", {
  predictions <- function(data) fitted(ridge_fit(mpg ~ wt + cyl, data, contrasts = "full"), s = 5)
  expect_close(predictions(mixed), predictions(transform(mixed, cyl = relevel(cyl, "8"))), 1e-12)
  contrasts <- list(cyl = "contr.sum", gear = contr.helmert)
  expect_equal(
    coef(ridge_fit(mpg ~ cyl + gear, mixed, contrasts = contrasts, lambda = 0)),
    coef(lm(mpg ~ cyl + gear, mixed, contrasts = contrasts))
  )
  expect_identical(coef(ridge_fit(mpg ~ wt + one, cbind(mtcars, one = "a")), s = 1)[["onea"]], 0)
})

test_that("a dot over many columns gives lm's design", {
  data <- as.data.frame(simulate(12L, 260L)$x)
  data$V100 <- factor(rep(1:3, 4L))
  data$V7[2L] <- NA
  names(data)[c(5L, 101L)] <- c("a b", "c`d")
  for (formula in list(V1 ~ ., V1 ~ V200 + . - V3 + V100:V9 + exp(V2), V1 ~ . - 1)) {
    fit <- ridge_fit(formula, data, lambda = 1)
    expect_equal(model.matrix(fit)[, ], model.matrix(formula, data)[, ])
    expect_identical(predict(fit, rev(data))[-2L], fitted(fit))
  }
  wide <- simulate(10L, 20000L)
  fit <- ridge_fit(y ~ ., data.frame(y = wide$y, wide$x), lambda = 1)
  expect_identical(unname(coef(fit)), unname(coef(ridge_fit(wide$x, wide$y, lambda = 1))))
})

test_that("odd names stay text", {
  data <- stats::setNames(mixed[c("mpg", "wt", "cyl", "hp")], c("el peso", "a\u00f1o (%s)", "x`y", "stop('no')"))
  fit <- ridge_fit(`el peso` ~ ., data, lambda = 0)
  expect_equal(coef(fit), coef(lm(`el peso` ~ ., data)))
  expect_identical(predict(fit, data), fitted(fit))
  expect_refused(ridge_fit(mpg ~ ., cbind(mtcars, wt = 1)), "repeats `wt`", "data")
})

test_that("the user's data are never changed, and later changes do not reach the fit", {
  table <- data.table::as.data.table(mtcars)
  fit <- ridge_fit(mpg ~ wt + hp, table, weights = carb, lambda = 1)
  before <- residuals(fit, type = "pearson")
  expect_identical(table, data.table::as.data.table(mtcars))
  data.table::set(table, 1L, c("mpg", "wt", "carb"), list(0, 0, 9))
  expect_identical(residuals(fit, type = "pearson"), before)
})

test_that("update() refits with a changed formula or argument", {
  fit <- ridge_fit(mpg ~ ., mtcars[c("mpg", "wt", "hp", "disp", "qsec")], lambda = 1)
  expect_digits(coef(update(fit, . ~ . - qsec, lambda = 5)), cars_at_5)
  expect_identical(deparse(formula(fit)), "mpg ~ wt + hp + disp + qsec")
})
