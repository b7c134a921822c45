# Folds, as one integer vector for each repeat, numbered from 1 without gaps.

make_folds <- function(extras, data, nfolds, repeats, measure, family) {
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
    folds <- lapply(seq_len(repeats), function(k) draw_folds(data, groups, units, nfolds, measure, family))
  }
  for (fold in folds) {
    weighty <- if (is.null(data$weights)) fold else fold[data$weights > 0]
    if (min(weighty) == max(weighty)) {
      abort("argument", "`foldid` must put rows of positive weight in two folds or more, not in one.")
    }
  }
  folds
}

# As cv.glmnet() draws them, unless that leaves a fold with no pair for AUC or C to compare, or puts all of a
# rare outcome in one fold, where no model could predict it.
draw_folds <- function(data, groups, units, nfolds, measure, family) {
  by_row <- function(drawn) if (is.null(groups)) drawn else drawn[groups]
  drawn <- sample(rep(seq_len(nfolds), length.out = units))
  is_ranked <- measure %in% c("auc", "C")
  rare <- if (!is_ranked) by_row(drawn)[rarer_rows(data, family)]
  if (!is_ranked && (length(rare) < 2L || any(rare != rare[1L]))) {
    return(by_row(drawn))
  }
  sides <- pair_sides(data, family)
  in_fold <- function(times, extreme) tapply(times, by_row(drawn), extreme)
  if (!is_ranked || !all(in_fold(sides$event, min) < in_fold(sides$survival, max))) {
    # Deal out the earliest events first, and the longest survivors last.
    in_unit <- function(times, extreme) if (is.null(groups)) times else tapply(times, groups, extreme)
    turns <- order(in_unit(sides$event, min), in_unit(sides$survival, max), stats::runif(units))
    drawn[turns] <- rep_len(sample.int(nfolds), units)
  }
  by_row(drawn)
}

# The rows that hold the rarer of two classes, or a positive count.
rarer_rows <- function(data, family) {
  if (!family %in% c("binomial", "poisson")) {
    return(integer())
  }
  events <- which(positive_rows(data) & data$y > 0)
  others <- if (family == "binomial") which(positive_rows(data) & data$y < 1) else events
  if (length(others) < length(events)) others else events
}

# A pair is an event and a row that outlasts it. For each row, when its event is and how long it lasts.
pair_sides <- function(data, family) {
  counts <- positive_rows(data)
  if (family != "cox") {
    return(list(event = ifelse(counts & data$y > 0, 0, Inf), survival = ifelse(counts & data$y < 1, 1, -Inf)))
  }
  # A row censored at an event's time outlasts it.
  times <- rank(data$y[, 1L], ties.method = "min") + (1 - data$y[, 2L]) / 2
  list(event = ifelse(counts & data$y[, 2L] == 1, times, Inf), survival = replace(times, !counts, -Inf))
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
