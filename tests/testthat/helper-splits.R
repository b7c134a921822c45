rows_at <- function(values, rows) if (is.null(dim(values))) values[rows] else values[rows, , drop = FALSE]

# The curve of some splits, by fitting each training set as data of its own.
refitted_curve <- function(x, y, family, lambda, splits, weights = rep(1, nrow(x)), ...) {
  of_split <- function(split) {
    counts <- lapply(split, \(rows) tabulate(rows, nrow(x)) * weights)
    train <- which(counts$train > 0)
    fit <- ridge_fit(x[train, , drop = FALSE], rows_at(y, train), family, lambda, weights = counts$train[train], ...)
    held <- counts$test > 0
    mean_loss <- function(s) {
      eta <- predict(fit, x, s = s)
      losses <- if (family %in% likelihoods) {
        oracle_deviance(family, y, eta, held, counts$train + counts$test)
      } else {
        rowSums(as.matrix(y - eta)^2)
      }
      weighted.mean(losses[held], counts$test[held])
    }
    c(sum(counts$test), vapply(lambda, mean_loss, 0))
  }
  table <- vapply(splits, of_split, c(0, lambda))
  shares <- table[1L, ] / sum(table[1L, ])
  cvm <- drop(table[-1L, , drop = FALSE] %*% shares)
  list(cvm = cvm, cvsd = sqrt(drop((table[-1L, , drop = FALSE] - cvm)^2 %*% shares) / (length(splits) - 1)))
}

expect_curve <- function(cv, expected, tolerance = 1e-8) {
  expect_close(cv$cvm, expected$cvm, tolerance)
  expect_close(cv$cvsd, expected$cvsd, tolerance * max(1, sqrt(sum(expected$cvm^2) / sum(expected$cvsd^2))))
}

# A minimum at an end of the given penalties is of no interest here.
cv_quietly <- function(...) suppressWarnings(cv_ridge(...), "exactridge_warning")

windows <- function(firsts, train, test, gap = 0L) {
  lapply(firsts, \(first) list(train = first - 1L + seq_len(train), test = first - 1L + train + gap + seq_len(test)))
}

bootstrap_samples <- function(rows, times) {
  one <- function(k) {
    train <- sample(rows, replace = TRUE)
    list(train = train, test = setdiff(seq_len(rows), train))
  }
  lapply(seq_len(times), one)
}

# The contract's rule, written for rows.
forward_rows <- function(time, nfolds, gap = 0L) {
  times <- sort(unique(time))
  size <- length(times) %/% (nfolds + 1L)
  one <- function(before) {
    list(train = which(time <= times[before - gap]), test = which(time %in% times[before + seq_len(size)]))
  }
  lapply(length(times) - (nfolds:1) * size, one)
}

simulate_any <- function(family, n, p, seed = 1) {
  if (family %in% likelihoods) {
    return(simulate_family(family, n, p, seed = seed))
  }
  case <- simulate(n, p, seed = seed)
  if (family == "mgaussian") case$y <- cbind(a = case$y, b = case$x[, 1L] + rev(case$y))
  case
}

every_family <- c("gaussian", "mgaussian", "binomial", "poisson", "multinomial", "cox")
