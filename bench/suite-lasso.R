# The lasso and the elastic net, 10-fold, on autoregressive columns (0.7) of which twenty have a slope.

with_few_slopes <- function(x, family, name, among = ncol(x)) {
  with_folds(x, respond(as.matrix(x[, sample(among, 20L)]), family), family, name)
}

dense_selection <- function(family, n, p) {
  set.seed(1)
  with_few_slopes(autoregression(n, p, 0.7), family, shape_name(n, p))
}

selection_cases <- c(
  lapply(standard_shapes, function(shape) \() dense_selection("gaussian", shape[1L], shape[2L])),
  Map(
    function(family, n, p) \() dense_selection(family, n, p),
    rep(c("binomial", "poisson", "multinomial", "cox", "mgaussian"), c(3L, 2L, 2L, 2L, 2L)),
    c(5e4, 5000, 300, 2e4, 300, 1e4, 200, 2e4, 200, 1e4, 200),
    c(100, 500, 1e4, 100, 5000, 50, 3000, 50, 3000, 100, 3000)
  ),
  # The slopes are among the commonest words.
  lapply(c("gaussian", "binomial"), function(family) {
    \() with_few_slopes(word_counts(), family, "Zipf word counts, 20,000 × 10,000", among = 200L)
  })
)

suite_lasso <- function() {
  rows_of(unname(selection_cases), function(make) {
    data <- make()
    row <- against_cv_glmnet(data, alpha = 1)
    has_peer <- is.matrix(data$x) && data$family %in% c("gaussian", "binomial")
    theirs <- if (has_peer) python(data$family, data, 1, Sys.getenv("EXACTRIDGE_ADELIE"))
    append(row, list(adelie = if (has_peer) ratio(theirs, attr(row, "ours")) else ""), 4L)
  })
}

suite_net <- function() rows_of(unname(selection_cases), function(make) against_cv_glmnet(make(), alpha = 0.5))

# Data on which nothing was tuned, and whose true slopes are not few.
suite_selection <- function() {
  # On hpc_data one of glmnet's folds stops converging halfway, so the losses cannot be compared.
  cases <- c(real_data[names(real_data) != "jobs"], list(
    \() simulated(1500, 1500, "power law"),
    \() named(simulated(3000, 300, "power law", "binomial", signal = 4), "strong signal"),
    \() named(simulated(2000, 100, "power law", "multinomial", signal = 4, outputs = 10L), "ten classes")
  ))
  rows_of(unname(cases), function(make) against_cv_glmnet(make(), alpha = 1))
}
