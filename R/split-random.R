# Folds drawn at random.
split_random <- function() {
  list(
    resample = random_folds, chunk_folds = random_chunk_folds, options = c("nfolds", "repeats", "stratify"),
    describe = describe_random_folds
  )
}

describe_random_folds <- function(scheme, design) {
  strata <- if (scheme$stratify) paste(", stratified by", design$family$fold_strata(design$data)$label)
  paste0(describe_folds(scheme$nfolds, scheme$repeats), strata)
}

# `groups` numbers the groups of rows that must share a fold. Without it, each row is drawn by itself.
random_folds <- function(design, validation, groups = NULL) {
  units <- if (is.null(groups)) design$data$x$nrow else max(groups)
  check_enough_units(validation$nfolds, units, if (is.null(groups)) "rows" else "groups")
  list(folds = lapply(seq_len(validation$repeats), function(k) draw_folds(design, validation, groups, units)))
}

check_enough_units <- function(nfolds, units, noun) {
  if (nfolds > units) abort("argument", "`nfolds` must be at most the number of %s, %d, not %d.", noun, units, nfolds)
}

# The folds that cv.glmnet() draws. They are stratified instead if some fold would have no pair for a ranking measure
# to compare, or if one fold would hold all of a rare outcome, which no model could then predict.
draw_folds <- function(design, validation, groups, units) {
  nfolds <- validation$nfolds
  by_row <- function(drawn) if (is.null(groups)) drawn else drawn[groups]
  by_unit <- function(values, summary) if (is.null(groups)) values else tapply(values, groups, summary)
  # The units go to the folds in turn, in the order of some keys.
  in_turn <- function(...) replace(integer(units), order(..., stats::runif(units)), rep_len(sample.int(nfolds), units))
  drawn <- if (validation$stratify) {
    strata <- design$family$fold_strata(design$data)$codes
    in_turn(by_unit(replace(strata, !positive_rows(design$data), NA), \(codes) mean(codes, na.rm = TRUE)))
  } else {
    sample(rep(seq_len(nfolds), length.out = units))
  }
  is_usable <- if (validation$measure %in% ranking_measures) has_pair_in_each_fold else spreads_rare_outcome
  if (!is_usable(design, by_row(drawn))) {
    # Assign the earliest events first, and the longest survivors last.
    times <- design$family$event_times(design$data)
    drawn <- in_turn(by_unit(times$event, min), by_unit(times$survival, max))
  }
  by_row(drawn)
}

quartile_strata <- function(data) {
  y <- if (is.matrix(data$y)) data$y[, 1L] else as.double(data$y)
  quartiles <- stats::quantile(y[positive_rows(data)], 1:3 / 4, names = FALSE, na.rm = TRUE)
  label <- if (is.matrix(data$y)) "the first response's quartile" else "the response's quartile"
  list(codes = findInterval(y, quartiles, left.open = TRUE), label = label)
}

# A row of counts or proportions goes with its commonest class.
class_strata <- function(data) {
  list(codes = if (is.matrix(data$y)) max.col(data$y, "first") else as.integer(data$y > 0.5), label = "class")
}

has_pair_in_each_fold <- function(design, folds) {
  times <- design$family$event_times(design$data)
  all(tapply(times$event, folds, min) < tapply(times$survival, folds, max))
}

spreads_rare_outcome <- function(design, folds) {
  rare <- folds[design$family$rare_rows(design$data)]
  length(rare) < 2L || any(rare != rare[1L])
}

# A chunk takes its seed from a hash of where it starts. Chunks on Spark know nothing of each other, so there that is
# the first row's identifier.
random_chunk_folds <- function(pipeline, kept, before) {
  rows <- length(kept$row_names)
  seed <- engine_hash_folds(label_text(kept$extras$id[1L] %||% before$rows), pipeline$seed, .Machine$integer.max)
  numbers <- if (is.null(kept$extras$id)) {
    draw_even_folds(rows, before$sizes %||% numeric(pipeline$nfolds), seed)
  } else {
    engine_draw_folds(rows, seed, pipeline$nfolds)
  }
  list(numbers = numbers, labels = seq_len(pipeline$nfolds), sizes = as.double(tabulate(numbers, pipeline$nfolds)))
}

# The rows left over from an even division go to the smallest folds so far, so that none stays empty.
draw_even_folds <- function(rows, sizes, seed) {
  count <- length(sizes)
  drawn <- engine_draw_folds(rows, seed, count)
  folds <- integer(count)
  folds[order(tabulate(drawn, count), decreasing = TRUE)] <- order(sizes, engine_draw_folds(count, seed, count))
  folds[drawn]
}

draw_seed <- function() sample.int(.Machine$integer.max, 1L)
