exposed <- transform(mtcars, exposure = qsec / 10, extra = drat / 10)
# As many rows as were fitted, so that the training values would pass for the new ones.
later <- transform(exposed, exposure = rev(exposure), extra = rev(extra))

test_that("the offset argument is evaluated in new data, as by glm", {
  power <- 2
  theirs <- glm(carb ~ wt + offset(extra), poisson, exposed, offset = power * log(exposure), epsilon = 1e-14)
  for (sparse in c(FALSE, TRUE)) {
    ours <- ridge_fit(carb ~ wt + offset(extra), exposed, "poisson", 0, offset = power * log(exposure), sparse = sparse)
    expect_close(predict(ours, later), predict(theirs, later), 1e-6)
    expect_close(augment(ours, newdata = later[3L, ])$.fitted, predict(theirs, later[3L, ]), 1e-6)
  }
  expect_identical(unname(predict(ours, transform(later[1L, ], exposure = NA))), NA_real_)
  chunks <- local({
    done <- FALSE
    function(reset) if ((done <<- !reset && !done)) exposed
  })
  expected <- predict(lm(mpg ~ wt, exposed, offset = log(exposure)), later)
  expect_close(predict(ridge_fit(mpg ~ wt, chunks, lambda = 0, offset = log(exposure)), later), expected)
  expect_close(predict(cv_ridge(mpg ~ wt, exposed, offset = log(.data$exposure)), later, s = 0), expected)
})

test_that("newoffset replaces a term or the argument, and with both is added to the term", {
  link <- function(fit) drop(cbind(1, later$wt) %*% coef(fit)) + 1:32
  term <- ridge_fit(mpg ~ offset(log(exposure)) + wt, exposed, lambda = 1)
  argument <- ridge_fit(mpg ~ wt, exposed, lambda = 1, offset = log(exposure))
  for (fit in list(term, argument)) expect_close(predict(fit, later["wt"], newoffset = 1:32), link(fit))
  both <- update(term, offset = extra)
  expect_close(predict(both, later, newoffset = 1:32), link(both) + log(later$exposure))
  expect_refused(predict(term, later, newoffset = letters[1:32]), "`newoffset` must be numeric")
  expect_refused(predict(ridge_fit(mpg ~ wt, exposed), later, newoffset = 1:32), "a fit that has an offset")
})

test_that("an offset that new data cannot supply asks for newoffset, and is not saved", {
  outside <- exposed$exposure
  holder <- list(exposure = outside)
  fetch <- function() outside
  fit <- function(offset) eval(bquote(ridge_fit(mpg ~ wt, exposed, lambda = 1, model = FALSE, offset = .(offset))))
  offsets <- alist(exposed$exposure, holder$exposure, outside, outside + extra, rep(1, 32L), fetch(), .env$outside)
  for (offset in c(offsets, list(outside, bquote(.(outside) + extra)))) {
    expect_refused(predict(fit(offset), later), "`newoffset` is required")
    saved <- serialize(fit(offset), NULL)
    expect_length(grepRaw(writeBin(outside, raw(), endian = "big"), saved, fixed = TRUE), 0L)
  }
  expect_refused(predict(fit(quote(fetch() + extra)), later), "rows of its own")
  expect_refused(predict(fit(quote(log(exposure))), mtcars), "`newoffset` is required: it has no column `exposure`")
  expect_refused(predict(ridge_fit(exposed["wt"], exposed$mpg, offset = outside), later), "`newoffset` is required")
})
