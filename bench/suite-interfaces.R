# The calls around a fit, each beside what a user would call without this package.

suite_interfaces <- function() {
  tall <- simulated(1e6, 50)
  frame <- data.frame(tall$x, y = tall$y)
  fit <- ridge_fit(tall$x, tall$y, lambda = 1)
  reference <- lm(y ~ ., frame)
  agree(coef(ridge_fit(y ~ ., frame, lambda = 0)), coef(reference), 1e-10)
  slopes <- coef(fit)[-1L]
  factors <- cbind(frame[1:2e5, c(1:20, 51L)], a = factor(sample(40L, 2e5, TRUE)), b = sample(letters, 2e5, TRUE))
  wide <- with(simulated(100, 20000), data.frame(x, y))
  wide_fit <- ridge_fit(y ~ ., wide)
  square <- simulated(500, 20000)
  square_frame <- data.frame(square$x, y = square$y)
  loading <- replicate(5L, callr::r(function() system.time(library(exactridge))[["elapsed"]]))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  cases <- list(
    list("y ~ ., 1,000,000 × 50", seconds(ridge_fit(y ~ ., frame)), "lm", seconds(lm(y ~ ., frame))),
    list("y ~ . with factors, 200,000 × 84", seconds(ridge_fit(y ~ ., factors)), "lm", seconds(lm(y ~ ., factors))),
    list("mpg ~ ., mtcars", seconds(ridge_fit(mpg ~ ., mtcars)), "lm", seconds(lm(mpg ~ ., mtcars))),
    list(
      "mpg ~ wt + hp, mtcars", seconds(ridge_fit(mpg ~ wt + hp, mtcars)), "lm", seconds(lm(mpg ~ wt + hp, mtcars))
    ),
    list(
      "cv_ridge(y ~ .), 500 × 20,000", seconds(cv_ridge(y ~ ., square_frame)), "our matrix call",
      seconds(cv_ridge(square$x, square$y))
    ),
    list("predict, 1,000,000 × 50", seconds(predict(fit, tall$x)), "x %*% beta", seconds(tall$x %*% slopes)),
    list("summary, 1,000,000 × 50", seconds(summary(fit))),
    list("hatvalues, 1,000,000 × 50", seconds(hatvalues(fit)), "lm's", seconds(hatvalues(reference))),
    list("plot of residuals, 1,000,000 rows", seconds(plot(fit, "residuals"))),
    list("y ~ ., 100 × 20,000", seconds(ridge_fit(y ~ ., wide))),
    list("predict, 100 × 20,000 data frame", seconds(predict(wide_fit, wide, s = 1))),
    list("summary, 100 × 20,000", seconds(summary(wide_fit, s = 1))),
    list("plot of the path, 20,000 lines", seconds(plot(wide_fit))),
    list("library(exactridge)", median(loading))
  )
  rows_of(cases, function(case) {
    peer <- if (length(case) > 2L) paste(ratio(case[[4L]], case[[2L]]), case[[3L]]) else ""
    list(call = case[[1L]], seconds = shown(case[[2L]]), against = peer)
  })
}

# The same calls for other families and storage, with predictions at all of the path's penalties.
suite_methods <- function() {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  dense <- function(family, n, p) list(shape_name(n, p), family, simulated(n, p, family = family))
  sparse <- function(family, n, p) {
    list(paste("sparse", shape_name(n, p)), family, sparse_data(family, random_sparse(n, p, 5e5)))
  }
  cases <- list(
    dense("binomial", 3e4, 60), dense("binomial", 200, 2e4), dense("multinomial", 5000, 40), dense("cox", 1e4, 30),
    sparse("gaussian", 5e4, 500), sparse("gaussian", 1000, 5e4), sparse("binomial", 5e4, 500),
    c(dense("gaussian", 1e5, 200), alpha = 1), c(dense("gaussian", 300, 1e4), alpha = 1),
    c(dense("binomial", 3e4, 60), alpha = 1)
  )
  rows_of(cases, function(case) {
    alpha <- case$alpha
    x <- case[[3L]]$x
    y <- case[[3L]]$y
    ours <- seconds(fit <- ridge_fit(x, y, case[[2L]], alpha = alpha))
    theirs <- seconds(peer <- suppressWarnings(glmnet::glmnet(x, y, case[[2L]], alpha = alpha %||% 0)))
    frame <- if (is.matrix(x)) `$<-`(data.frame(x), "y", y)
    list(
      family = paste(c(case[[2L]], if (!is.null(alpha)) "lasso"), collapse = " "), data = case[[1L]],
      "path, seconds" = shown(ours), glmnet = ratio(theirs, ours),
      "by formula" = if (is.matrix(x)) shown(seconds(ridge_fit(y ~ ., frame, case[[2L]], alpha = alpha))) else "",
      "glmnet's predict" = ratio(seconds(predict(peer, x)), seconds(predict(fit, x))),
      summary = shown(seconds(summary(fit, s = fit$lambda[length(fit$lambda) %/% 2L]))),
      plot = shown(seconds(plot(fit)))
    )
  })
}

suite_memory <- function() {
  tall <- function() list(x = `dim<-`(rnorm(5e7), c(1e6, 50)), y = rnorm(1e6))
  frame <- function() list2DF(setNames(replicate(51L, rnorm(1e6), FALSE), c("y", paste0("x", 1:50))))
  square <- function() list(x = `dim<-`(rnorm(3e6), c(3000, 1000)), y = rnorm(3000))
  cases <- list(
    list("10-fold, 1,000,000 × 50", 400, tall, function(data) cv_ridge(data$x, data$y)),
    list("leave-one-out, 1,000,000 × 50", 400, tall, function(data) cv_ridge(data$x, data$y, method = "loo")),
    list("10-fold, formula, 1,000,000 × 50", 400, frame, function(data) cv_ridge(y ~ ., data)),
    list("10-fold, 3,000 × 1,000", 24, square, function(data) cv_ridge(data$x, data$y)),
    list("200-fold, 3,000 × 1,000", 24, square, function(data) cv_ridge(data$x, data$y, nfolds = 200))
  )
  rows_of(cases, function(case) {
    list(
      call = case[[1L]], "input, MB" = case[[2L]],
      "peak beyond it, MB" = round(resources(case[[3L]], case[[4L]])$bytes / 1e6)
    )
  })
}
