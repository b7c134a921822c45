test_that("chunks give the in-memory result, however they are cut or ordered", {
  expect_as_in_memory(in_chunks(stored, 40L))
  expect_as_in_memory(in_chunks(stored[rev(seq_len(nrow(stored))), ], 7L))
  expect_as_in_memory(in_chunks(replace(stored, "big", list(bit64::as.integer64(stored$big))), 250L))
})

test_that("ill-conditioned, extreme and many-response chunks keep the promise", {
  reference <- split(utils::read.csv(test_path("fixtures", "tecator-coefficients.csv")), ~lambda)
  fit <- ridge_fit(fat ~ ., in_chunks(tecator, 30L))
  for (part in reference) expect_close(coef(fit, s = part$lambda[1L]), part$estimate)
  data <- transform(mtcars, wt = wt * 1e150, hp = hp * 1e-150 * (seq_len(32L) > 8L), w = 10^rep(c(-3, 5), each = 16L))
  both <- lapply(list(data, in_chunks(data, 8L)), function(data) {
    cv_ridge(cbind(mpg, qsec) ~ wt + hp, data, weights = w, subset = cyl > 4, method = "reml")
  })
  expect_close(predict(both[[2L]], data, s = 9), predict(both[[1L]], data, s = 9))
  expect_close(min(both[[2L]]$cvm), min(both[[1L]]$cvm))
  summaries <- lapply(list(mtcars, in_chunks(mtcars, 5L)), function(data) summary(ridge_fit(mpg ~ ., data, lambda = 0)))
  expect_close(summaries[[2L]]$coefficients, summaries[[1L]]$coefficients)
})

test_that("what chunks cannot give is refused, and a failing source gives its own error", {
  chunks <- in_chunks(mtcars, 10L)
  expect_refused(ridge_fit(gear ~ wt, chunks, "multinomial"), "cannot be fitted as")
  expect_refused(cv_ridge(mpg ~ wt, chunks, method = "loo"), "needs rows in memory", "needs_rows")
  expect_refused(residuals(ridge_fit(mpg ~ wt, chunks)), "from chunks", "needs_rows")
  expect_refused(ridge_fit(mpg ~ wt, chunks, weights = cars_weights), "must come from the columns")
  expect_refused(ridge_fit(mpg ~ ., in_chunks(cbind(mtcars, id = rownames(mtcars)), 4L)), "identifier", "data")
  changing <- function(change) {
    function(reset) {
      chunk <- chunks(reset)
      if (!reset && identical(nrow(chunk), 2L)) change(chunk) else chunk
    }
  }
  expect_error(ridge_fit(mpg ~ wt, changing(function(chunk) stop("The disk is gone"))), "The disk is gone")
  expect_refused(ridge_fit(mpg ~ wt, changing(function(chunk) transform(chunk, wt = "1,5"))), "decimal comma", "data")
})

test_that("arguments are matched before they are checked", {
  chunks <- in_chunks(mtcars, 10L)
  expect_refused(cv_ridge(mpg ~ wt, chunks, type.measure = "ma"), "\"mae\"` needs rows in memory", "needs_rows")
  expect_refused(cv_ridge(mpg ~ wt, chunks, method = "lo"), "\"loo\"` needs rows in memory", "needs_rows")
  expect_refused(cv_ridge(mpg ~ wt, chunks, keep = 1), "`keep` must be TRUE or FALSE")
  expect_close(cv_ridge(mpg ~ wt, chunks, method = "g")$cvm, cv_ridge(mpg ~ wt, mtcars, method = "gcv")$cvm)
  absent <- NULL
  fit <- cv_ridge(mpg ~ wt, chunks, offset = NULL, weights = absent, foldid = cyl, groups = absent)
  expect_close(predict(fit, mtcars), predict(cv_ridge(mpg ~ wt, mtcars, foldid = cyl), mtcars))
})

test_that("a function that cannot rewind is read once, or refused", {
  expect_same_fit(mpg ~ wt, in_chunks(mtcars, 10L, rewinds = FALSE), mtcars)
  expect_refused(ridge_fit(mpg ~ factor(cyl), in_chunks(mtcars, 10L, rewinds = FALSE)), "32 rows and then 0", "data")
  passes <- 0L
  chunks <- in_chunks(mtcars, 10L)
  shrinking <- function(reset) {
    if (reset) chunks <<- in_chunks(mtcars[-seq_len(passes <<- passes + 1L), ], 10L)
    chunks(reset)
  }
  expect_refused(ridge_fit(mpg ~ factor(cyl), shrinking), "31 rows and then 30", "data")
})

test_that("a column has the type that it has in the whole data", {
  whole <- transform(mtcars, k = as.integer(cyl * 5e4), a = as.integer(hp * 1e3))
  doubles <- transform(whole, k = as.double(k), a = as.double(a))
  orders <- list(
    list(whole[1:16, ], doubles[17:32, ]), list(doubles[1:16, ], whole[17:32, ]), list(whole[1:16, ], whole[17:32, ])
  )
  for (pieces in orders) {
    for (formula in c(mpg ~ factor(k), mpg ~ factor(k + 100000L))) {
      expect_same_fit(formula, hand_out(pieces), do.call(rbind, pieces))
    }
  }
  for (pieces in orders[1:2]) expect_silent(expect_same_fit(mpg ~ I(a * a), hand_out(pieces), doubles))
  expect_refused(ridge_fit(mpg ~ I(a * a), hand_out(orders[[1L]], rewinds = FALSE)), "more than once", "data")
  mixed <- mpg ~ factor(ifelse(cyl > 4, 0, k))
  expect_refused(ridge_fit(mixed, in_chunks(whole, 2L)), "depend on the chunk", "data")
})

test_that("levels, their order and their contrasts are those of the whole data", {
  data <- transform(
    mtcars, g = factor(c("c", "a", "b")[cyl / 2 - 1], c("c", "unused", "b", "a")),
    h = ifelse(gear == 3, NA, letters[gear]), own = C(factor(gear), contr.sum)
  )
  formulas <- c(
    mpg ~ factor(g), mpg ~ ordered(g), mpg ~ factor(cut(wt, c(0, 2, 3, 6))), mpg ~ factor(h, exclude = NULL),
    mpg ~ factor(gear, exclude = 4), mpg ~ factor(gear, 5:3, c("x", "y", "z")), mpg ~ own
  )
  for (formula in formulas) expect_same_fit(formula, in_chunks(data, 1L), data)
})

test_that("chunks in which a column has no value are read as the whole data would be", {
  data <- transform(mtcars, late = replace(wt, 1:10, NA), early = replace(hp, 11:32, NA), empty = NA)
  untyped <- function() hand_out(list(transform(data[1:10, ], late = NA), transform(data[11:32, ], early = NA)))
  spline <- function(column) bquote(splines::ns(.(column), knots = 100, Boundary.knots = c(0, 400)))
  terms <- c(spline(quote(late)), spline(quote(early)), quote(ifelse(is.na(late), early, late)))
  for (term in terms) expect_same_fit(eval(bquote(mpg ~ .(term))), untyped(), data)
  expect_refused(ridge_fit(mpg ~ wt + empty, in_chunks(data, 10L)), "`empty` has 32 missing values", "data")
  expect_refused(ridge_fit(mpg ~ wt, in_chunks(data, 10L), subset = wt < 0), "at least one row", "data")
  expect_refused(ridge_fit(mpg ~ wt, in_chunks(data, 10L), weights = 0 * wt), "must not all be zero")
})

test_that("errors count rows from the start of the data, and a warning is given once", {
  data <- transform(mtcars, wt = replace(wt, c(2L, 22L), NA), bad = replace(hp, 27L, -Inf))
  chunks <- in_chunks(data, 10L)
  expect_refused(ridge_fit(mpg ~ wt + bad, chunks), "row 27 is -Inf", "data")
  expect_refused(ridge_fit(bad ~ wt, chunks), "row 27 is -Inf", "data")
  expect_refused(ridge_fit(mpg ~ wt, chunks, weights = bad), "`weights` .* row 27 is -Inf")
  expect_refused(ridge_fit(mpg ~ wt + offset(bad), chunks), "`offset` .* row 27 is -Inf")
  expect_identical(capture_warnings(ridge_fit(mpg ~ sqrt(wt - 3) + factor(am), chunks)), "NaNs produced")
})
