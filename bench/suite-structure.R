# A penalty for each block, and a kernel, beside mgcv, rrBLUP and himalaya.

# Equal blocks of columns, whose slopes have standard deviations in the ratios 1, 0.3 and 0, in turn.
in_blocks <- function(n, p, count, new_rows = 0L) {
  set.seed(1)
  x <- designs$autoregressive(n + new_rows, p)
  blocks <- sort(rep_len(seq_len(count), p))
  link <- drop(scale(x) %*% (rnorm(p) * rep_len(c(1, 0.3, 0), count)[blocks]))
  list(x = x, y = sqrt(3) * link / sd(link) + rnorm(n + new_rows), blocks = blocks)
}

against_mgcv <- function() {
  data <- in_blocks(5000, 300, 3L)
  ours <- seconds(cv <- cv_ridge(data$x, data$y, blocks = data$blocks, method = "reml"))
  z <- scale(data$x) * sqrt(5000 / 4999)
  frame <- c(list(y = data$y), lapply(c(a = 1L, b = 2L, c = 3L), \(block) z[, data$blocks == block]))
  penalties <- lapply(frame[-1L], \(columns) list(diag(ncol(columns))))
  by_gam <- seconds(peer <- mgcv::gam(y ~ a + b + c, data = frame, paraPen = penalties, method = "REML"))
  by_bam <- seconds(mgcv::bam(y ~ a + b + c, data = frame, paraPen = penalties))
  agree(fitted(cv), fitted(peer), 1e-3)
  list("REML, three blocks, 5,000 × 300", ours, sprintf("%s gam, %s bam", ratio(by_gam, ours), ratio(by_bam, ours)))
}

against_rrblup <- function() {
  data <- simulated(2000, 5000, "genotypes")
  kernel <- tcrossprod(scale(data$x)) / 5000
  ours <- seconds(cv <- cv_ridge(y = data$y, kernel = kernel, method = "reml"))
  theirs <- seconds(peer <- rrBLUP::mixed.solve(data$y, K = kernel))
  agree(cv$variance$variance, c(peer$Vu, peer$Ve), 1e-3)
  list("REML, a 2,000 × 2,000 kernel", ours, paste(ratio(theirs, ours), "mixed.solve"))
}

against_himalaya <- function() {
  data <- in_blocks(500, 40000, 4L, new_rows = 1000L)
  train <- 1:500
  x <- data$x[train, ]
  ours <- seconds(cv <- withr::with_seed(1, cv_ridge(x, data$y[train], blocks = data$blocks)))
  error <- mean((data$y - predict(cv, data$x))[-train]^2)
  lapply(c("GroupRidgeCV", "MultipleKernelRidgeCV"), function(task) {
    peer <- python(task, data, c(length(train), 4))
    text <- sprintf("%s %s; test error %.3f, and its %.3f", ratio(peer[1L], ours), task, error, peer[2L])
    list("10-fold, four blocks, 500 × 40,000", ours, text)
  })
}

against_one_penalty <- function(n, p, count, ..., as_response = identity, label = "10-fold") {
  data <- in_blocks(n, p, count)
  y <- as_response(data$y)
  ours <- seconds(withr::with_seed(1, cv_ridge(data$x, y, ..., blocks = data$blocks)))
  shared <- seconds(withr::with_seed(1, cv_ridge(data$x, y, ...)))
  list(
    sprintf("%s, %d blocks, %s", label, count, shape_name(n, p)), ours,
    paste(ratio(ours, shared), "our time for one penalty")
  )
}

suite_structure <- function() {
  cases <- c(list(against_mgcv(), against_rrblup()), against_himalaya(), list(
    against_one_penalty(1e6, 50, 5L), against_one_penalty(2000, 400, 20L), against_one_penalty(300, 10000, 20L),
    against_one_penalty(20000, 100, 4L, "binomial", as_response = \(y) y > 0, label = "Binomial 10-fold")
  ))
  rows_of(cases, \(case) list(case = case[[1L]], seconds = shown(case[[2L]]), against = case[[3L]]))
}
