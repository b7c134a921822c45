# Dense algebra that an interrupt can stop. R's own %*% and eigen() run to their end.

# Up to so many multiplications, even the reference BLAS is done in a fraction of a second.
max_uninterruptible_work <- 1e8

product <- function(a, b) {
  if (as.double(length(a)) * ncol(b) <= max_uninterruptible_work) {
    return(a %*% b)
  }
  engine_predict(new_columns(list(a), nrow(a)), numeric(ncol(b)), b)
}

# tcrossprod(a), which is exactly symmetric.
row_products <- function(a) {
  values <- product(a, t(a))
  (values + t(values)) / 2
}

# R with R'R = H, from the lower triangle of a positive semi-definite H. The engine decomposes a design's
# cross-products, here (H + cI)^2. With c at least the norm of H their condition number is at most 4, so the
# square costs no accuracy: each eigenvalue of H is found to a few ulps of c, much as by eigen().
symmetric_root <- function(lower) {
  order <- nrow(lower)
  for (j in seq_len(order)) lower[j, j:order] <- lower[j:order, j]
  shift <- norm(lower, "F")
  if (shift == 0) {
    return(lower)
  }
  design <- list(x = new_columns(list(lower / shift + diag(order)), order), y = numeric(order))
  settings <- list(
    family = "gaussian", intercept = FALSE, standardize = FALSE, penalty.factor = rep(1, order),
    lambda.scale = "textbook", scale = "textbook"
  )
  parts <- engine_decompose(list(data = design, settings = settings))
  values <- sqrt(parts$values) - 1
  t(parts$vectors) * sqrt(shift * values * (values > 1e-14))
}

row_squares <- function(rows, weights) as.vector(rows^2 %*% weights)
