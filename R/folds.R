# Folds, as one integer vector for each repeat, numbered from 1 without gaps.

make_folds <- function(extras, data, nfolds, repeats) {
  if (!is.null(extras$foldid)) {
    if (!is.null(extras$groups) || repeats > 1L) {
      abort("argument", "`foldid` fixes the folds, so it cannot go with `groups` or `repeats`.")
    }
    foldid <- as_labels(extras$foldid, "foldid")
    folds <- lapply(if (is.matrix(foldid)) asplit(foldid, 2L) else list(foldid), renumber)
  } else {
    groups <- if (!is.null(extras$groups)) as_labels(extras$groups, "groups")
    if (NCOL(groups) > 1L) refuse("groups", "a vector", groups)
    groups <- if (!is.null(groups)) match(groups, unique(groups))
    units <- if (is.null(groups)) data$x$nrow else max(groups)
    if (nfolds > units) {
      abort(
        "argument", "`nfolds` must be at most the number of %s, %d, not %d.",
        if (is.null(groups)) "rows" else "groups", units, nfolds
      )
    }
    folds <- lapply(seq_len(repeats), function(k) {
      drawn <- sample(rep(seq_len(nfolds), length.out = units))
      if (is.null(groups)) drawn else drawn[groups]
    })
  }
  for (fold in folds) {
    weighty <- if (is.null(data$weights)) fold else fold[data$weights > 0]
    if (min(weighty) == max(weighty)) {
      abort("argument", "`foldid` must put rows of positive weight in two folds or more, not in one.")
    }
  }
  folds
}

as_labels <- function(labels, name) {
  if (anyNA(labels)) {
    abort("argument", "`%s` must not be missing, but element %d is.", name, which(is.na(labels))[1L])
  }
  unclass(decode_integer64(labels))
}

renumber <- function(labels) {
  if (is.integer(labels) && min(labels) == 1L && max(labels) <= length(labels) && all(tabulate(labels) > 0L)) {
    return(as.vector(labels))
  }
  match(labels, sort(unique(labels), method = "radix"))
}

check_fold_summaries <- function(summaries, rows) {
  if (length(summaries) < 2L || rows < 3 * length(summaries)) {
    abort(
      "argument", "Data that are read in chunks need two folds or more, and three rows a fold, not %s in %s.",
      counted(rows, "row"), counted(length(summaries), "fold")
    )
  }
  summaries[order(names(summaries), method = "radix")]
}
