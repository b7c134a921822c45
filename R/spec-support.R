#' Which penalties, families, data and methods go together
#'
#' Each cell lists the values of `method` that [cv_ridge()] takes. [ridge_fit()] works wherever a cell is not empty. Any
#' other combination is an error that names the cause.
#'
#' | Penalty | Data | gaussian | mgaussian | glm | multinomial | cox |
#' |---|---|---|---|---|---|---|
#' | ridge | in memory | kfold loo gcv reml | kfold loo gcv reml | kfold loo reml | kfold | kfold reml |
#' | ridge | in chunks | kfold gcv reml | kfold gcv reml | kfold | | |
#' | lasso, bounds | in memory | kfold | kfold | kfold | kfold | kfold |
#' | lasso, bounds | in chunks | kfold | kfold | | | |
#' | blocks, matrix | in memory | kfold loo gcv reml | kfold loo gcv reml | kfold loo reml | kfold | kfold reml |
#' | blocks, matrix | in chunks | kfold gcv reml | kfold gcv reml | | | |
#' | target | in memory | kfold loo gcv reml | kfold loo gcv reml | kfold loo reml | kfold | kfold reml |
#' | target | in chunks | kfold gcv reml | kfold gcv reml | | | |
#' | kernel | in memory | kfold loo gcv reml | kfold loo gcv reml | kfold loo reml | kfold | kfold reml |
#' | kernel | in chunks | | | | | |
#'
#' * **lasso** is any `alpha` above 0, and **bounds** are `lower.limits` and `upper.limits`.
#' * **blocks**, **matrix** (`penalty.matrix`), **target** and **kernel** are in [ridge_structure]. They go with each
#'   other, but not with the lasso or bounds.
#' * **In memory** means a data frame, or a dense or sparse matrix. **In chunks** means Arrow, a database, Spark or a
#'   function; see `vignette("large-data")`.
#' * **glm** is binomial, Poisson, or any family object.
#'
#' @name exactridge-support
NULL

# Every refusal of a family, a method and a source that do not go together. Each declares what it supports as data:
# a family in its `features`, `methods` and `measures`, a method in `validation_methods`, and chunks below.

# The optional features of a family, each with the error for a family that lacks it.
family_features <- local({
  unavailable <- function(name, purpose) abort("unavailable", "%s is not available for the %s family.", purpose, name)
  list(
    # Fitting from data that are read in chunks.
    chunks = function(name, purpose) {
      abort("argument", "Data that are read in chunks cannot be fitted as %s. Collect them first.", name)
    },
    # A penalty for each response.
    per.response = function(name, purpose) abort("argument", "`per.response` needs a matrix of gaussian responses."),
    # Standard errors and intervals; leverage and Cook's distance; logLik().
    covariance = unavailable,
    influence = unavailable,
    likelihood = unavailable,
    # Survival curves and concordance.
    survival = unavailable,
    # The exact results of the linear model, such as its moments, criteria and leave-one-out error.
    linear_theory = function(name, purpose) {
      abort("unavailable", "%s is for the gaussian family, not \"%s\".", purpose, name)
    },
    # Intervals for a new response, and not only for its mean.
    prediction_intervals = function(name, purpose) {
      abort("unavailable", "The %s family has only confidence intervals, for the link or the response.", name)
    }
  )
})

supports <- function(family, feature) feature %in% family$features

check_supports <- function(family, feature, purpose = NULL) {
  if (!supports(family, feature)) family_features[[feature]](family$name, purpose)
}

# What summaries of chunks can give. Each fold holds a summary, which limits their number. An `na.action` other than
# R's own might impute from whichever rows it is shown.
chunk_support <- list(
  methods = c("kfold", "gcv", "reml"),
  measures = "mse",
  # A likelihood reads the rows again, with a model for each fold and penalty, and returns Hessians.
  likelihood = list(measures = c("deviance", "class", "mse", "mae"), max_folds = 100L, max_predictors = 1000L),
  na_actions = c("na.omit", "na.exclude", "na.fail", "na.pass"),
  max_folds = 1000L
)

max_folds <- function(input, method) {
  if (!is.null(input$source) && method == "kfold") chunk_support$max_folds else .Machine$integer.max
}

check_chunk_support <- function(spec) {
  check_supports(spec$family, "chunks")
  refuse_in_chunks(if (spec$input$sparse) "sparse = TRUE")
  if (!spec$family$is_least_squares) {
    penalty <- spec$penalty
    refuse_in_chunks(c(
      if (any(penalty$alpha > 0)) "alpha > 0", if (!is.null(penalty$limits)) "lower.limits` or `upper.limits",
      if (!is.null(penalty$path$df)) "df"
    ), sprintf("For the %s family they have ridge without bounds, at given or default penalties.", spec$family$name))
  }
  if (!any(vapply(mget(chunk_support$na_actions, asNamespace("stats")), identical, NA, spec$input$na_action))) {
    abort("argument", "`na.action` must be na.omit, na.exclude, na.fail or na.pass for data that are read in chunks.")
  }
}

check_chunked_predictors <- function(count) check_chunked_limit(count, "max_predictors", "predictors")

check_chunked_folds <- function(count) check_chunked_limit(count, "max_folds", "folds")

check_chunked_limit <- function(count, limit, noun) {
  most <- chunk_support$likelihood[[limit]]
  if (count > most) abort("argument", "Read in chunks, this family may have at most %d %s, not %d.", most, noun, count)
}

check_validation_support <- function(spec) {
  family <- spec$family
  validation <- spec$validation
  method <- validation$method
  measure <- validation$measure
  if (!method %in% family$methods) {
    abort("argument", "The %s family has `method` %s, not \"%s\".", family$name, quoted(family$methods, "\""), method)
  }
  ridge_only <- c(sprintf("method = \"%s\"", setdiff(method, "kfold")), if (validation$per_response) "per.response")
  if (length(ridge_only) > 0L && !is_ridge(spec$penalty)) {
    abort("argument", "`%s` is for ridge without bounds, so `alpha` must be 0 and the limits infinite.", ridge_only[1L])
  }
  if (method != "kfold" && measure %in% ranking_measures) {
    label <- measure_labels[[measure]]
    abort("argument", "%s compares rows held out together, so it needs `method = \"kfold\"`.", label)
  }
  if (!is.null(spec$input$source)) {
    if (!family$is_least_squares) check_chunked_folds(validation$nfolds)
    measures <- if (family$is_least_squares) chunk_support$measures else chunk_support$likelihood$measures
    methods <- if (family$is_least_squares) chunk_support$methods else "kfold"
    refuse_in_chunks(c(
      if (validation$keep) "keep = TRUE",
      setdiff(split_options(validation), "gap"),
      if (!method %in% methods) sprintf("method = \"%s\"", method),
      if (!measure %in% measures) sprintf("type.measure = \"%s\"", measure)
    ))
  }
  check_method_uses(method, c(
    split_options(validation), if (validation$keep) "keep", if (measure != family$measures[1L]) "type.measure"
  ))
}

# What only the design shows: whether the response is a matrix, and which arguments with a value for each row are
# not NULL.
check_design_support <- function(validation, design) {
  if (validation$per_response) check_supports(design$family, "per.response")
  if (validation$method != "kfold") check_method_uses(validation$method, split_arguments(validation, design$extras))
}

check_method_uses <- function(method, arguments) {
  unused <- arguments[!arguments %in% validation_methods[[method]]]
  if (length(unused) > 0L) abort("argument", "`method = \"%s\"` cannot use %s.", method, quoted(unused))
}

refuse_in_chunks <- function(requests, hint = "See `vignette(\"large-data\")` for what they have.") {
  if (length(requests) > 0L) {
    abort("needs_rows", "`%s` needs rows in memory, and these data are read in chunks. %s", requests[1L], hint)
  }
}
