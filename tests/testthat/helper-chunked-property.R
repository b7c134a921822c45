# One random gaussian problem for each seed, as a data frame, its chunks and the arguments of a fit.
random_chunked_case <- function(seed) {
  withr::local_seed(seed)
  pick <- function(...) list(...)[[sample.int(...length(), 1L)]]
  n <- sample(40:200, 1L)
  p <- pick(1L, 3L, sample.int(12L, 1L), sample.int(60L, 1L))
  made <- simulate(n, p, pick(1, 1, 1e3), pick(1, 1, 1e-3, 30), seed)
  x <- (made$x + rep(pick(0, 2) * rnorm(p), each = n)) * rep(10^pick(0, runif(p, -6, 6)), each = n)
  data <- data.frame(
    x, y = made$y, other = made$y + rnorm(n), o = rnorm(n), fold = sample(rep_len(seq_len(pick(3L, 5L)), n)),
    w = pick(1, runif(n, 0.2, 5), rpois(n, 2), 1e6 * runif(n, 1, 2)), code = sample(c(2, 10, 1e5), n, TRUE),
    text = sample(letters[1:4], n, TRUE, 4:1), flag = runif(n) < 0.3
  )
  terms <- c(names(data)[seq_len(p)], c("factor(code)", "text", "flag", "text:o", "offset(o)")[runif(5L) < 0.3])
  for (column in pick(NULL, c(1L, p + 1L), "text")) data[sample.int(n, 4L), column] <- NA
  data <- data[order(pick(seq_len(n), data[[1L]], data$text, data$fold, data$w)), ]
  formula <- reformulate(terms, pick(quote(y), quote(y), quote(cbind(y, other))))
  settings <- list(weights = quote(w), intercept = pick(TRUE, TRUE, FALSE), standardize = pick(TRUE, FALSE))
  count <- length(do.call(ridge_fit, c(list(formula, data, lambda = 1), settings))$predictors)
  settings$penalty.factor <- pick(NULL, 10^runif(count, -6, 6), c(0, rep(1, count))[seq_len(count) + (count == 1L)])
  pieces <- split(data, sort(sample.int(pick(2L, 7L, 30L), n, TRUE)))
  list(formula = formula, data = data, pieces = pick(pieces, sample(pieces)), settings = settings)
}

# How far the chunked results are from those in memory, as a share of what is allowed: 1e-8, or a
# multiple of how far rounding the data moves the result in memory; and 0.1% for the search.
chunked_errors <- function(seed) {
  case <- random_chunked_case(seed)
  run <- function(data, ...) {
    suppressMessages(suppressWarnings(
      do.call(cv_ridge, c(list(case$formula, data, foldid = quote(fold), ...), case$settings))
    ))
  }
  searched <- run(hand_out(case$pieces))
  lambda <- unique(c(searched$lambda.min, stats::quantile(searched$lambda, 0:4 / 4, names = FALSE, type = 1L)))
  results <- function(data) {
    cv <- run(data, lambda = lambda)
    path <- as.vector(unlist(coef(cv, s = lambda)))
    list(fit = path, df = cv$fit$df + 1, cvm = cv$cvm, cvsd = cv$cvsd, rows = nobs(cv))
  }
  expected <- results(case$data)
  rounded <- case$data
  for (k in seq_len(match("other", names(rounded)))) {
    ulps <- withr::with_seed(k, sample(c(-2, 2), nrow(rounded), TRUE))
    rounded[[k]] <- rounded[[k]] * (1 + ulps * .Machine$double.eps)
  }
  allowed <- pmax(1e-8, 30 * mapply(relative_error, results(rounded), expected))
  ends <- log10(range(searched$lambda[searched$lambda > 0])) + c(-6, 3)
  grid <- run(case$data, lambda = 10^seq(ends[1L], ends[2L], by = 0.05))
  c(
    mapply(relative_error, results(hand_out(case$pieces)), expected) / allowed,
    search = max(0, min(searched$cvm) / min(grid$cvm) - 1) / 1e-3
  )
}
