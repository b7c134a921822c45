with_column <- function(values) data.frame(mpg = cars_y, wt = mtcars$wt, text = values)

test_that("numbers read as text are refused, with a value and the cause", {
  commas <- sub(".", ",", mtcars$drat, fixed = TRUE)
  cases <- list(
    "\"3,9\".*decimal comma" = commas,
    "\"n/a\".*missing value" = replace(mtcars$drat, 4L, "n/a"),
    "\"n/a\".*missing value" = replace(mtcars$gear, 4L, "n/a"),
    "\"11,000\".*thousands separator" = formatC(mtcars$hp * 100, big.mark = ",", format = "d"),
    "\"3.9\".*as.numeric" = as.character(mtcars$drat),
    "decimal comma" = factor(commas)
  )
  for (k in seq_along(cases)) {
    data <- with_column(cases[[k]])
    pattern <- paste0("Column `text` holds numbers as text.*", names(cases)[k])
    expect_refused(ridge_fit(mpg ~ ., data), pattern, "data")
    expect_refused(ridge_fit(data[-1L], cars_y), pattern, "data")
  }
  expect_refused(ridge_fit(text ~ wt, with_column(commas)), "decimal comma", "data")
})

test_that("an identifier is refused unless it is left out or insisted on", {
  data <- with_column(rownames(mtcars))
  expect_refused(ridge_fit(mpg ~ ., data), "`text` looks like an identifier", "data")
  expect_identical(nrow(ridge_fit(mpg ~ wt + factor(text), data)$beta), 32L)
  fit <- ridge_fit(mpg ~ . - text, data, lambda = 5)
  expect_digits(coef(fit), c(34.9615449, -4.62224568))
  expect_length(predict(fit, data.frame(wt = 3)), 1L)
})

test_that("ordinary categories are accepted", {
  for (values in list(as.character(mtcars$cyl), c("1", "2", "3+", "none")[cars_folds])) {
    data <- with_column(values)
    expect_equal(coef(ridge_fit(mpg ~ ., data, lambda = 0)), coef(lm(mpg ~ ., data)))
  }
  expect_refused(ridge_fit(mpg ~ ., with_column(c("a", "a ", "b", "c"))), "only by spaces", "data")
})

test_that("every reader's version of a file gives the same fit", {
  lines <- c("y,la x,g", "1,2.5,a", ",,", "2,1.5,b", "4,0.5,a", "3,7.5,", "7,3.5,b", "5,1,a", ",,")
  clean <- data.frame(y = c(1, 2, 4, 7, 5), x = c(2.5, 1.5, 0.5, 3.5, 1), g = c("a", "b", "a", "b", "a"))
  tables <- list(
    utils::read.csv(text = lines), utils::read.csv2(text = chartr(",.", ";,", lines)),
    readr::read_csv(I(lines), show_col_types = FALSE)
  )
  for (table in tables) {
    expect_close(coef(ridge_fit(y ~ ., table), s = 1), coef(ridge_fit(y ~ ., clean), s = 1), 1e-14)
  }
})
