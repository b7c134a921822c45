# Products with a decomposition's V, in the notation of R/model-decomposition.R. For wide sparse data V would be a dense
# matrix of their size. There it is held as diag(factors) x'A: `vectors` is A, and `rows` is x diag(factors).

with_dual_rows <- function(parts, x) {
  if (parts$is_dual) {
    parts$rows <- columns_as_sparse(x)[, parts$penalised, drop = FALSE] %*% Matrix::Diagonal(x = parts$factors)
  }
  parts
}

# V b.
vectors_times <- function(model, b) {
  values <- product(model$vectors, b)
  if (model$is_dual) as.matrix(Matrix::crossprod(model$rows, values)) else values
}

# a V.
times_vectors <- function(model, a) {
  product(if (model$is_dual) as.matrix(Matrix::tcrossprod(a, model$rows)) else a, model$vectors)
}

# Some rows of V, or all of it.
vectors_of <- function(model, rows = seq_along(model$penalised)) {
  if (!model$is_dual) {
    return(model$vectors[rows, , drop = FALSE])
  }
  as.matrix(Matrix::crossprod(model$rows[, rows, drop = FALSE], model$vectors))
}

# The entries of V that are formed at a time: 8 MB.
vector_block_cells <- 1e6

# V^2 %*% weights, the square taken entry by entry.
vector_squares <- function(model, weights) {
  if (!model$is_dual) {
    return(model$vectors^2 %*% weights)
  }
  rows <- seq_along(model$penalised)
  blocks <- split(rows, ceiling(rows / vector_block_cells * ncol(model$vectors)))
  do.call(rbind, lapply(blocks, function(rows) vectors_of(model, rows)^2 %*% weights))
}

# a [M F], for linear functions `a` of the slopes.
times_directions <- function(model, a) {
  cbind(
    times_vectors(model, to_standardised(model, a)),
    a[, model$unpenalised, drop = FALSE] %*% model$unpenalised_directions
  )
}

# [M F] itself.
directions_of <- function(model) {
  vectors <- if (model$is_dual) vectors_of(model) else model$vectors
  if (length(model$penalised) == length(model$centre)) {
    return(model$factors * vectors)
  }
  directions <- matrix(0, length(model$centre), model$rank + model$unpenalised_rank)
  directions[model$penalised, seq_len(model$rank)] <- model$factors * vectors
  directions[model$unpenalised, ] <- cbind(model$coupling %*% vectors, model$unpenalised_directions)
  directions
}
