# Covariances and estimability, from a model at one penalty. R/model-decomposition.R gives the notation.

# The rows of `a` are linear functions of the slopes; these are the same functions of b, a B.
to_standardised <- function(model, a) {
  a[, model$penalised, drop = FALSE] * rep(model$factors, each = nrow(a)) +
    a[, model$unpenalised, drop = FALSE] %*% model$coupling
}

# A vector lies in a span if at most this share of its squared norm lies outside: the square of lm()'s tolerance.
span_tolerance <- 1e-14

# The same for a share that is computed as one minus a sum, and so carries more rounding error.
diagonal_span_tolerance <- 1e-12

# For each row of `a`, the squared norm of what lies outside the span of the training rows, and
# whether least squares can estimate it.
outside_span <- function(model, a) {
  squares <- numeric(nrow(a))
  estimable <- rep(TRUE, nrow(a))
  if (model$has_outside) {
    z <- to_standardised(model, a)
    squares <- rowSums((z - t(vectors_times(model, t(times_vectors(model, z)))))^2)
    estimable <- squares <= span_tolerance * rowSums(z^2)
  }
  if (model$unpenalised_rank < length(model$unpenalised)) {
    unpenalised <- t(a[, model$unpenalised, drop = FALSE]) * model$unpenalised_factors
    beyond <- qr.resid(qr(model$unpenalised_directions / model$unpenalised_factors), unpenalised)
    estimable <- estimable & colSums(beyond^2) <= span_tolerance * colSums(unpenalised^2)
  }
  list(squares = squares, estimable = estimable)
}

# The intercept, less the response's mean, and the unpenalised slopes, as linear functions of the slopes.
dense_coefficients <- function(model) {
  dense <- matrix(0, 1L + length(model$unpenalised), length(model$centre))
  dense[1L, ] <- -model$centre
  dense[cbind(1L + seq_along(model$unpenalised), model$unpenalised)] <- 1
  dense
}

# Values for those coefficients and for the penalised ones, in order with the intercept first.
by_coefficient <- function(model, dense, penalised, excluded = 0) {
  rows <- 1L + c(0L, model$unpenalised, model$penalised)
  replace(rep(excluded, 1L + length(model$centre)), rows, c(dense, penalised))
}

# outside_span() for each coefficient, without forming the identity matrix. `inside` is the diagonal of V V'.
coefficients_outside <- function(model, inside = vector_squares(model, rep(1, model$rank))) {
  found <- outside_span(model, dense_coefficients(model))
  share <- if (model$has_outside) pmax(1 - as.vector(inside), 0) else 0 * model$factors
  list(
    squares = by_coefficient(model, found$squares, share * model$factors^2),
    estimable = by_coefficient(model, found$estimable, share <= diagonal_span_tolerance, FALSE) | model$lambda > 0
  )
}

# R, where R R' is the part of a covariance over sigma^2 within the rows' span; intercept first.
covariance_root <- function(model, type) {
  directions <- directions_of(model)
  rows <- rbind(-model$centre %*% directions, directions)
  cbind(c(sqrt(model$mean_variance), numeric(nrow(rows) - 1L)), rows * rep(sqrt(model[[type]]), each = nrow(rows)))
}

uses_outside <- function(model, type) type == "posterior" && model$has_outside && model$lambda > 0

# The diagonal of a covariance over sigma^2, NA where least squares cannot estimate a coefficient.
unscaled_variances <- function(model, type) {
  squares <- vector_squares(model, cbind(model[[type]][seq_len(model$rank)], rep(1, model$rank)))
  outside <- coefficients_outside(model, squares[, 2L])
  dense <- row_squares(times_directions(model, dense_coefficients(model)), model[[type]])
  variances <- by_coefficient(model, dense, squares[, 1L] * model$factors^2)
  variances[1L] <- variances[1L] + model$mean_variance
  if (uses_outside(model, type)) variances <- variances + outside$squares / model$lambda
  variances[!outside$estimable] <- NA
  if (!is.null(model[["map"]])) variances <- c(variances[1L], original_variances(variances[-1L], model, type))
  if (model$intercept) variances else variances[-1L]
}

unscaled_covariance <- function(model, type) {
  covariance <- row_products(covariance_root(model, type))
  if (uses_outside(model, type)) {
    # B (I - V V'), whose rows for the penalised columns are a scaled identity less M V'.
    outside <- -product(directions_of(model)[, seq_len(model$rank), drop = FALSE], t(vectors_of(model)))
    diagonal <- cbind(model$penalised, seq_along(model$penalised))
    outside[diagonal] <- outside[diagonal] + model$factors
    outside[model$unpenalised, ] <- outside[model$unpenalised, ] + model$coupling
    outside <- rbind(-model$centre %*% outside, outside)
    # It is a projection, so multiplying by B' gives the same as multiplying by its transpose.
    slopes <- matrix(0, nrow(outside), length(model$centre))
    slopes[, model$penalised] <- outside * rep(model$factors, each = nrow(outside))
    slopes[, model$unpenalised] <- tcrossprod(outside, model$coupling)
    outside <- cbind(-slopes %*% model$centre, slopes)
    covariance <- covariance + (outside + t(outside)) / (2 * model$lambda)
  }
  estimable <- coefficients_outside(model)$estimable
  covariance[!estimable, ] <- covariance[, !estimable] <- NA
  if (model$intercept) covariance else covariance[-1L, -1L, drop = FALSE]
}

# x'A x for each row, within the span of the training rows.
row_variances <- function(model, x) {
  forms <- engine_quadratic_forms(x, model$centre, directions_of(model), as.matrix(model$posterior))
  model$mean_variance + forms[, 1L]
}
