# The ways to split rows into training and test sets.
#
# To add one, write its constructor in R/split-<name>.R and list it here, under the name of the argument of cv_ridge()
# that asks for it. Without any of those it is "random". A constructor returns a list of:
#   resample     function(design, validation): the `folds` of a scheme, and any `splits`; see new_scheme()
#   chunk_folds  function(pipeline, kept, before): the folds of one chunk; see chunk_folds()
#   options      those of `nfolds`, `repeats`, `stratify` and `gap` that it uses
#   describe     function(scheme, design): its name in a printout
# and optionally:
#   open         function(pipeline, source, validation): prepares a new pipeline
#   listing      where chunks need a first pass: functions that list what is `of_chunk`, `merge` two such lists, and
#                `assign` the folds from the whole list
#   within       function(scheme, weights): the same rule on the rows of positive weight, if restricted() is not that
split_constructors <- function() {
  list(
    splits = split_given,
    time = split_time,
    foldid = split_foldid,
    groups = split_groups,
    random = split_random
  )
}

split_of <- function(name) split_constructors()[[name]]()

split_arguments <- function(validation, extras) {
  intersect(names(split_constructors()), c(if (!is.null(validation$splits)) "splits", names(extras)))
}

split_options <- function(validation) {
  c(if (validation$repeats > 1L) "repeats", if (validation$stratify) "stratify", if (validation$gap > 0L) "gap")
}

split_name <- function(validation, extras) {
  arguments <- split_arguments(validation, extras)
  if (length(arguments) > 1L) abort("argument", "Give `%s` or `%s`, not both.", arguments[1L], arguments[2L])
  name <- c(arguments, "random")[1L]
  unused <- setdiff(split_options(validation), split_of(name)$options)
  if ("gap" %in% unused) abort("argument", "`gap` is a number of times, so it needs `time`.")
  if (length(unused) > 0L) abort("argument", "`%s` fixes the folds, so it cannot go with %s.", name, quoted(unused))
  name
}

# A scheme is a specification's validation, made concrete. For k-fold it also has:
#   split      the name of its constructor
#   folds      for each repeat, each row's fold, numbered from 1 without gaps; or for chunks, the folds' `summaries`
#   splits     for each split, the folds that `train` and that `test`, each as often as it counts. If there are none,
#              each fold is tested in turn, and the others train
#   unscored   the number of splits that have no test row of positive weight, and are not among those
new_scheme <- function(validation, design) {
  check_design_support(validation, design)
  data <- design$data
  rows <- design$summary$count %||% if (is.null(data$weights)) data$x$nrow else sum(data$weights > 0)
  if (rows < 2L) abort("data", "Choosing a penalty needs at least two rows, but the data have one.")
  scheme <- validation[names(validation) != "splits"]
  if (scheme$method != "kfold") {
    warn_unused_nfolds(validation$nfolds, sprintf("method = \"%s\"", scheme$method))
    return(scheme)
  }
  scheme$split <- split_name(validation, design$extras)
  split <- split_of(scheme$split)
  scheme <- c(scheme, if (is.null(design$summary)) split$resample(design, validation) else design$resampling)
  scheme <- if (is.null(scheme[["splits"]])) checked_folds(scheme, design) else checked_splits(scheme, design)
  if (!is.null(design$summary)) check_chunked_tests(scheme)
  if (!"nfolds" %in% split$options) warn_unused_nfolds(validation$nfolds, scheme$split, scheme$nfolds)
  scheme$label <- split$describe(scheme, design)
  scheme
}

checked_folds <- function(scheme, design) {
  weights <- design$data$weights
  for (folds in scheme[["folds"]]) {
    used <- if (is.null(weights)) folds else folds[weights > 0]
    if (min(used) == max(used)) {
      abort("argument", "`foldid` must put rows of positive weight in two folds or more, not in one.")
    }
  }
  count <- function(folds) if (is.null(weights)) 0 else sum(tabulate(folds[weights > 0], max(folds)) == 0L)
  scheme$unscored <- design$weightless_folds %||% sum(vapply(scheme[["folds"]], count, 0))
  scheme$nfolds <- max(scheme[["folds"]][[1L]], length(scheme$summaries) + design$weightless_folds)
  scheme
}

warn_unused_nfolds <- function(nfolds, cause, actual = NULL) {
  if (!nfolds %in% c(default_nfolds, actual)) warn("`nfolds` has no effect beside `%s`.", cause)
}

describe_folds <- function(nfolds, repeats) {
  paste0(nfolds, "-fold cross-validation", if (repeats > 1L) sprintf(" repeated %d times", repeats))
}
