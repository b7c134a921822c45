# The same algebra as cv_ridge(), written well in base R: cross-products for each fold and one
# eigendecomposition, on the smaller side, for all penalties.
base_cv <- function(x, y, lambda, foldid) {
  folds <- split(seq_along(y), foldid)
  errors <- if (nrow(x) > ncol(x)) base_tall(x, y, lambda, folds) else base_wide(x, y, lambda, folds)
  rowSums(errors) / length(y)
}

shifted_solve <- function(matrix, right, lambda) {
  parts <- eigen(matrix, symmetric = TRUE)
  parts$vectors %*% (drop(crossprod(parts$vectors, right)) / outer(parts$values, lambda, "+"))
}

base_tall <- function(x, y, lambda, folds) {
  p <- ncol(x)
  parts <- lapply(folds, function(rows) crossprod(cbind(x[rows, , drop = FALSE], y[rows], 1)))
  total <- Reduce(`+`, parts)
  solve_for <- function(cross) {
    n <- cross[p + 2L, p + 2L]
    means <- cross[p + 2L, ] / n
    centred <- cross - n * tcrossprod(means)
    scales <- sqrt(diag(centred)[1:p] / n)
    beta <- shifted_solve(centred[1:p, 1:p] / tcrossprod(scales), centred[1:p, p + 1L] / scales, lambda) / scales
    rbind(beta, -1, means[p + 1L] - means[1:p] %*% beta)
  }
  solve_for(total)
  vapply(parts, function(part) {
    model <- solve_for(total - part)
    colSums(model * (part %*% model))
  }, lambda)
}

base_wide <- function(x, y, lambda, folds) {
  columns <- t(x)
  solve_for <- function(train) {
    centred <- columns - rowMeans(columns[, train])
    z <- centred / sqrt(rowMeans(centred[, train]^2))
    kernel <- crossprod(z)
    list(z = z, kernel = kernel, dual = shifted_solve(kernel[train, train], y[train] - mean(y[train]), lambda))
  }
  with(solve_for(TRUE), z %*% dual)
  vapply(folds, function(rows) {
    model <- solve_for(-rows)
    colSums((y[rows] - mean(y[-rows]) - model$kernel[rows, -rows] %*% model$dual)^2)
  }, lambda)
}

# Runs a task of bench/peers.py in a process of its own. A timed one returns the seconds, and then its answer.
python <- function(task, data = NULL, lambda = numeric(), program = Sys.getenv("EXACTRIDGE_PYTHON")) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(as.double(c(dim(data$x), NCOL(data$y), length(lambda), lambda, data$y, data$x)), file)
  as.double(system2(program, c("bench/peers.py", task, file), stdout = TRUE))
}
