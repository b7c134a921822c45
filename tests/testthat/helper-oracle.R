# Ridge by its definition, in base R, sharing nothing with the engine.

oracle_scales <- function(x, weights, intercept, standardize) {
  centre <- intercept * colSums(x * weights) / sum(weights)
  centred <- sweep(x, 2L, centre)
  list(centre = centre, scale = if (standardize) sqrt(colSums(centred^2 * weights) / sum(weights)) else rep(1, ncol(x)))
}

# A QR solve of the column-equilibrated, augmented problem. The intercept comes first.
oracle_ridge <- function(x, y, lambda, weights = NULL, intercept = TRUE, standardize = TRUE,
                         penalty.factor = rep(1, ncol(x)), scale = NULL) {
  weights <- if (is.null(weights)) rep(1, nrow(x)) else weights
  own <- oracle_scales(x, weights, intercept, standardize)
  varies <- apply(x[weights > 0, , drop = FALSE], 2L, function(v) any(v != intercept * v[1L]))
  used <- varies & is.finite(penalty.factor)
  centred <- sweep(x, 2L, own$centre)[, used, drop = FALSE]
  mean_y <- intercept * sum(y * weights) / sum(weights)
  roots <- (sqrt(lambda * penalty.factor) * (if (is.null(scale)) own$scale else scale))[used]
  augmented <- rbind(sqrt(weights) * centred, diag(roots, sum(used)))
  norms <- sqrt(colSums(augmented^2))
  slopes <- numeric(ncol(x))
  if (any(used)) {
    target <- c(sqrt(weights) * (y - mean_y), numeric(sum(used)))
    slopes[used] <- qr.coef(qr(sweep(augmented, 2L, norms, "/"), LAPACK = TRUE), target) / norms
  }
  c(mean_y - sum(own$centre * slopes), slopes)
}

oracle_path <- function(x, y, lambda, ...) {
  vapply(lambda, function(one) oracle_ridge(x, y, one, ...), numeric(ncol(x) + 1L))
}

# Held-out predictions by refitting without each fold.
oracle_held_out <- function(x, y, lambda, foldid, weights = NULL, ...) {
  predictions <- matrix(0, nrow(x), length(lambda))
  for (fold in unique(foldid)) {
    out <- foldid == fold
    path <- oracle_path(x[!out, , drop = FALSE], y[!out], lambda, weights = weights[!out], ...)
    predictions[out, ] <- cbind(1, x[out, , drop = FALSE]) %*% path
  }
  predictions
}

oracle_leave_one_out <- function(x, y, lambda, weights = NULL, intercept = TRUE, standardize = TRUE, ...) {
  scale <- oracle_scales(x, if (is.null(weights)) rep(1, nrow(x)) else weights, intercept, standardize)$scale
  oracle_held_out(x, y, lambda, seq_along(y), weights, intercept = intercept, scale = scale, ...)
}

oracle_curve <- function(losses, foldid, weights = NULL) {
  weights <- if (is.null(weights)) rep(1, nrow(losses)) else weights
  used <- weights > 0
  units <- if (sum(used) < 3 * length(unique(foldid[used]))) which(used) else foldid[used]
  totals <- drop(rowsum(weights[used], units))
  means <- rowsum((losses * weights)[used, , drop = FALSE], units) / totals
  cvm <- colSums(means * totals) / sum(totals)
  list(cvm = cvm, cvsd = sqrt(colSums(sweep(means, 2L, cvm)^2 * totals) / sum(totals) / (length(totals) - 1)))
}

# Inference by explicit p x p and n x n matrices, on the scale of x with the intercept first.
oracle_inference <- function(x, y, lambda, weights = rep(1, nrow(x)), penalty.factor = rep(1, ncol(x))) {
  design <- cbind(1, x)
  penalty <- diag(c(0, lambda * penalty.factor * oracle_scales(x, weights, TRUE, TRUE)$scale^2))
  cross <- crossprod(design * sqrt(weights))
  inverse <- solve(cross + penalty)
  hat <- design %*% inverse %*% t(design * weights)
  estimates <- inverse %*% crossprod(design, weights * y)
  list(
    inverse = inverse, cross = cross, hat = diag(hat), rss = sum(weights * (y - hat %*% y)^2),
    penalty = drop(t(estimates) %*% penalty %*% estimates),
    df_residual = nrow(x) - sum(diag(2 * hat - hat %*% hat))
  )
}

# glmnet run to convergence. Version 5 moved its tolerances into `control`.
converged <- function(fitter, ..., alpha = 0) {
  if ("control" %in% names(formals(glmnet::glmnet))) {
    fitter(..., alpha = alpha, control = list(thresh = 1e-24, maxit = 1e8, epsnr = 1e-14, mxitnr = 500))
  } else {
    fitter(..., alpha = alpha, thresh = 1e-24, maxit = 1e8)
  }
}
