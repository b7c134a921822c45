# Makes a problem of any family and storage, for a new process to fit.
large_problem <- function(family, is_sparse, n, p, classes = 4L) {
  set.seed(1)
  entries <- 5 * max(n, p)
  x <- if (is_sparse) {
    Matrix::sparseMatrix(sample.int(n, entries, TRUE), sample.int(p, entries, TRUE), x = 1, dims = c(n, p))
  } else {
    matrix(stats::runif(n * p), n)
  }
  y <- switch(family,
    gaussian = stats::runif(n), mgaussian = matrix(stats::runif(3 * n), n), poisson = stats::rpois(n, 2),
    binomial = stats::rbinom(n, 1L, 0.5), multinomial = factor(sample(classes, n, TRUE)),
    cox = cbind(time = stats::rexp(n), status = 1)
  )
  list(x = x, y = y, family = family)
}
environment(large_problem) <- baseenv()

every_family <- c("gaussian", "mgaussian", "binomial", "poisson", "multinomial", "cox")
