# Sparse data, 10-fold, against cv.glmnet as in the suite of families.

sparse_data <- function(family, x, y = NULL) {
  set.seed(2)
  link <- drop(scale(as.vector(x %*% rnorm(ncol(x)))))
  with_folds(
    x, y %||% if (family == "gaussian") sqrt(3) * link + rnorm(nrow(x)) else rbinom(nrow(x), 1L, plogis(2 * link))
  )
}

random_sparse <- function(n, p, entries) {
  set.seed(1)
  each <- entries %/% p
  # One row from each of `each` equal stretches: distinct and sorted, without a temporary of n * p.
  rows <- sample.int(n %/% each, each * p, replace = TRUE) - 1L + (seq_len(each) - 1L) * as.integer(n %/% each)
  methods::new(
    methods::getClass("dgCMatrix", where = asNamespace("Matrix")), i = rows, p = as.integer(0:p * each),
    x = rnorm(each * p), Dim = as.integer(c(n, p))
  )
}

suite_sparse <- function() {
  set.seed(1)
  words <- Matrix::sparseMatrix(rep(1:20000, each = 60L), sample(10000L, 1.2e6, TRUE, 1 / (1:10000)), x = 1)
  ratings <- lme4::InstEval
  crossed <- Matrix::sparse.model.matrix(~ s + d + dept + service, ratings)[, -1L]
  matrices <- list(
    "100,000 × 1,000, 1%" = random_sparse(1e5, 1000, 1e6), "50,000 × 20,000, 0.2%" = random_sparse(5e4, 2e4, 2e6),
    "Zipf word counts, 20,000 × 10,000" = words
  )
  cases <- lapply(c("gaussian", "binomial"), function(family) {
    c(
      Map(function(name, x) list(name, family, sparse_data(family, x)), names(matrices), matrices),
      list(
        list(
          "InstEval, 73,421 × 4,112", family,
          sparse_data(family, crossed, if (family == "gaussian") ratings$y else ratings$y > 3)
        )
      )
    )
  })
  rows_of(unlist(cases, recursive = FALSE), function(case) do.call(family_row, case))
}

suite_scale <- function() {
  prepare <- function() {
    for (file in c("bench/measure.R", "bench/suite-sparse.R")) source(file)
    sparse_data("gaussian", random_sparse(1e6, 1e5, 5e7))
  }
  used <- resources(prepare, function(data) cv_ridge(data$x, data$y))
  data.frame(
    case = "1,000,000 × 100,000, 50 million non-zeros", seconds = shown(used$seconds), "input, MB" = 600,
    "peak beyond it, MB" = round(used$bytes / 1e6), check.names = FALSE
  )
}
