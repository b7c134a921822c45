# The validation's part of a specification, and the methods and measures that it can name.

# For each `method`, the optional arguments that it can use. K-fold also takes those of R/split.R.
validation_methods <- list(
  kfold = c("repeats", "stratify", "gap", "keep", "type.measure"),
  loo = c("keep", "type.measure"),
  gcv = character(),
  reml = character()
)

# A method that cannot use `type.measure` is its own measure.
measure_labels <- c(
  mse = "Mean squared error", mae = "Mean absolute error", gcv = "Generalised cross-validation",
  reml = "-2 restricted log-likelihood", deviance = "Deviance", class = "Misclassification error", auc = "AUC",
  C = "Concordance"
)

# These compare pairs of held-out rows, and are maximised.
ranking_measures <- c("auc", "C")

# These are step functions of the penalty.
discrete_measures <- c("class", ranking_measures)

default_nfolds <- 10L

# Each repeat holds a fold number for every row, and only a mistake would ask for more.
max_repeats <- 10000L

with_validation <- function(spec, method, measure, nfolds, repeats, keep, per_response, splits, gap, stratify) {
  method <- check_choice(method, "method", names(validation_methods))
  spec$validation <- list(
    method = method,
    measure = check_measure(measure, spec$family),
    nfolds = check_count(nfolds, "nfolds", least = 2L, most = max_folds(spec$input, method)),
    repeats = check_count(repeats, "repeats", most = max_repeats),
    keep = check_flag(keep, "keep"),
    per_response = check_flag(per_response, "per.response"),
    splits = if (!is.null(splits)) check_splits(splits),
    gap = check_count(gap, "gap", least = 0L),
    stratify = check_flag(with_context("argument", "`stratify` must be TRUE or FALSE", stratify), "stratify")
  )
  check_validation_support(spec)
  spec
}

check_measure <- function(measure, family) {
  measure <- check_choice(measure, "type.measure", c("default", family$measures))
  aliases <- c(default = family$measures[1L], family$measure_aliases)
  if (measure %in% names(aliases)) aliases[[measure]] else measure
}
