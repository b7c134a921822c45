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
    squares <- rowSums((z - product(product(z, model$vectors), t(model$vectors)))^2)
    estimable <- squares <= span_tolerance * rowSums(z^2)
  }
  if (model$unpenalised_rank < length(model$unpenalised)) {
    unpenalised <- t(a[, model$unpenalised, drop = FALSE]) * model$unpenalised_factors
    beyond <- qr.resid(qr(model$unpenalised_directions / model$unpenalised_factors), unpenalised)
    estimable <- estimable & colSums(beyond^2) <= span_tolerance * colSums(unpenalised^2)
  }
  list(squares = squares, estimable = estimable)
}

# The same for each coefficient, intercept first, without forming the identity matrix.
coefficients_outside <- function(model) {
  predictors <- length(model$centre)
  dense <- matrix(0, 1L + length(model$unpenalised), predictors)
  dense[1L, ] <- -model$centre
  dense[cbind(1L + seq_along(model$unpenalised), model$unpenalised)] <- 1
  found <- outside_span(model, dense)
  share <- model$outside_shares
  squares <- numeric(1L + predictors)
  estimable <- rep(model$lambda > 0, 1L + predictors)
  rows <- 1L + c(0L, model$unpenalised, model$penalised)
  squares[rows] <- c(found$squares, share * model$factors^2)
  estimable[rows] <- c(found$estimable, share <= diagonal_span_tolerance) | model$lambda > 0
  list(squares = squares, estimable = estimable)
}

# R, where R R' is the part of a covariance over sigma^2 within the rows' span; intercept first.
covariance_root <- function(model, type) {
  rows <- rbind(-model$centre %*% model$directions, model$directions)
  cbind(c(sqrt(model$mean_variance), numeric(nrow(rows) - 1L)), rows * rep(sqrt(model[[type]]), each = nrow(rows)))
}

uses_outside <- function(model, type) type == "posterior" && model$has_outside && model$lambda > 0

# The diagonal of a covariance over sigma^2, NA where least squares cannot estimate a coefficient.
unscaled_variances <- function(model, type) {
  outside <- coefficients_outside(model)
  intercept <- model$mean_variance + row_squares(model$centre %*% model$directions, model[[type]])
  variances <- c(intercept, row_squares(model$directions, model[[type]]))
  if (uses_outside(model, type)) variances <- variances + outside$squares / model$lambda
  variances[!outside$estimable] <- NA
  if (model$intercept) variances else variances[-1L]
}

unscaled_covariance <- function(model, type) {
  covariance <- row_products(covariance_root(model, type))
  if (uses_outside(model, type)) {
    # B (I - V V'), whose rows for the penalised columns are a scaled identity less M V'.
    outside <- -product(model$directions[, seq_len(model$rank), drop = FALSE], t(model$vectors))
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
  forms <- engine_quadratic_forms(x, model$centre, model$directions, as.matrix(model$posterior))
  model$mean_variance + forms[, 1L]
}
