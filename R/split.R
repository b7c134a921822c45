# The ways to split rows into folds.
#
# To add one, write its constructor in R/split-<name>.R and list it here, under the name of the argument of cv_ridge()
# that asks for it. The first whose argument is not NULL is used, or else "random". A constructor returns a list of:
#   folds        function(design, validation): for each repeat, each row's fold, numbered from 1 without gaps
#   chunk_folds  function(pipeline, kept, before): the same for one chunk; see chunk_folds()
#   uses_nfolds  whether `nfolds` has any effect
#   resampling   optionally, the engine's rule that makes splits of the folds; by default each is held out in turn
split_constructors <- function() {
  list(
    foldid = split_foldid,
    groups = split_groups,
    random = split_random
  )
}

split_arguments <- function(extras) {
  known <- names(split_constructors())
  known[known %in% names(extras)]
}

split_name <- function(extras) c(split_arguments(extras), "random")[1L]

split_of <- function(name) split_constructors()[[name]]()

# A scheme tells the engine how to validate. For k-fold it has the `folds` of rows in memory, or else their `summaries`.
new_scheme <- function(validation, design) {
  check_design_support(validation, design)
  data <- design$data
  rows <- design$summary$count %||% if (is.null(data$weights)) data$x$nrow else sum(data$weights > 0)
  if (rows < 2L) abort("data", "Choosing a penalty needs at least two rows, but the data have one.")
  scheme <- validation[c("method", "measure", "keep", "per_response")]
  if (scheme$method != "kfold") {
    warn_unused_nfolds(validation$nfolds, sprintf("method = \"%s\"", scheme$method))
    return(scheme)
  }
  name <- split_name(design$extras)
  split <- split_of(name)
  scheme$resampling <- split$resampling %||% "k_fold"
  if (is.null(design$summary)) {
    scheme$folds <- lapply(split$folds(design, validation), check_two_folds, data$weights)
  } else {
    scheme$summaries <- check_fold_summaries(design$summaries, rows)
  }
  if (!split$uses_nfolds) warn_unused_nfolds(validation$nfolds, name, count_folds(scheme, design))
  scheme
}

check_two_folds <- function(folds, weights) {
  used <- if (is.null(weights)) folds else folds[weights > 0]
  if (min(used) == max(used)) {
    abort("argument", "`foldid` must put rows of positive weight in two folds or more, not in one.")
  }
  folds
}

warn_unused_nfolds <- function(nfolds, cause, actual = NULL) {
  if (!nfolds %in% c(default_nfolds, actual)) warn("`nfolds` has no effect beside `%s`.", cause)
}

count_folds <- function(scheme, design) {
  if (scheme$method == "kfold") max(scheme[["folds"]][[1L]], length(scheme$summaries) + design$weightless_folds)
}

count_weightless_folds <- function(scheme, design) {
  weights <- design$data$weights
  count <- function(folds) sum(tabulate(folds[weights > 0], max(folds)) == 0L)
  if (is.null(weights)) design$weightless_folds %||% 0 else sum(vapply(scheme[["folds"]], count, 0))
}
