# Sparse data, 10-fold.

suite_sparse <- function() rows_of(c(sparse_cases("gaussian"), sparse_cases("binomial")), against_cv_glmnet)

suite_scale <- function() {
  prepare <- function() {
    source("bench/data.R")
    sparse_data("gaussian", random_sparse(1e6, 1e5, 5e7))
  }
  used <- resources(prepare, function(data) cv_ridge(data$x, data$y))
  data.frame(
    case = "1,000,000 × 100,000, 50 million non-zeros", seconds = shown(used$seconds), "input, MB" = 600,
    "peak beyond it, MB" = round(used$bytes / 1e6), check.names = FALSE
  )
}
