# Schemes that list their splits. The folds are then only the groups of rows that no split divides.

# The names of a list of splits are how messages refer to them.
named_splits <- function(splits, ids = names(splits)) {
  ids <- ids %||% character(length(splits))
  names(splits) <- paste0("Split ", seq_along(splits), ifelse(is_blank(ids), "", sprintf(" (\"%s\")", ids)))
  splits
}

has_half <- function(splits, half) vapply(splits, \(split) length(split[[half]]) > 0L, NA)

# Without the folds that have no weight, as the engine numbers them. Their rows go to a last fold.
restricted <- function(scheme, weights) {
  folds <- scheme[["folds"]][[1L]]
  has_weight <- scheme$has_weight %||% (tabulate(if (is.null(weights)) folds else folds[weights > 0]) > 0L)
  numbers <- replace(cumsum(has_weight), !has_weight, NA)
  renumbered <- function(half) numbers[half][!is.na(numbers[half])]
  scheme$splits <- lapply(scheme$splits, lapply, renumbered)
  if (!is.null(folds)) scheme$folds <- list(replace(numbers[folds], is.na(numbers[folds]), sum(has_weight) + 1L))
  scheme
}

checked_splits <- function(scheme, design) {
  scheme <- restricted(scheme, design$data$weights)
  splits <- scheme$splits
  lacking <- names(splits)[!has_half(splits, "train")]
  cause <- "once those that are incomplete, outside `subset` or without weight are dropped"
  if (length(lacking) > 0L) abort("argument", "%s has no training row, %s.", lacking[1L], cause)
  scheme$splits <- splits[has_half(splits, "test")]
  if (length(scheme$splits) == 0L) abort("argument", "%s has no test row, %s.", names(splits)[1L], cause)
  if (scheme$keep && have_shared_tests(scheme$splits)) {
    abort(
      "argument", "`keep = TRUE` holds one prediction for each row, but these splits test some rows more than once."
    )
  }
  scheme$nfolds <- length(splits)
  scheme$unscored <- length(splits) - length(scheme$splits)
  scheme
}

tested_folds <- function(splits) lapply(splits, `[[`, "test")

have_shared_tests <- function(splits) anyDuplicated(unlist(tested_folds(splits), use.names = FALSE)) > 0L

# For each row, the number of the split that tests it; NA if none does.
testing_split <- function(scheme) {
  tested <- tested_folds(scheme$splits)
  rep(split_numbers(scheme$splits), lengths(tested))[match(scheme$folds[[1L]], unlist(tested, use.names = FALSE))]
}

# As they were listed, before any was left out.
split_numbers <- function(splits) as.integer(sub("^Split ([0-9]+).*", "\\1", names(splits)))

# A chunk's folds, under labels that sort as their numbers do.
numbered_chunk_folds <- function(folds) {
  present <- unique(folds)
  list(numbers = match(folds, present), labels = sprintf("%06d", present))
}
