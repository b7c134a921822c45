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

row_squares <- function(rows, weights) as.vector(rows^2 %*% weights)

# Each column of a matrix times its own number.
times_columns <- function(values, factors) values * rep(factors, each = nrow(values))

less_columns <- function(values, levels) values - rep(levels, each = nrow(values))
