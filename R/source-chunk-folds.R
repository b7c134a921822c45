# The folds of rows that are read in chunks.

most_chunked_folds <- 1000L

# The column of row identifiers that Spark adds. A batch's seed is a hash of its first.
id_column <- "(id)"

draw_seed <- function() sample.int(.Machine$integer.max, 1L)

chunked_nfolds <- function(args, extras) {
  if (chunked_method(args) != "kfold") {
    return(1L)
  }
  if (all(c("foldid", "groups") %in% names(extras))) abort("argument", "Give `foldid` or `groups`, not both.")
  check_count(args$nfolds, "nfolds", least = 2L, most = most_chunked_folds)
}

# Each row's fold, as a number into `labels`.
chunk_folds <- function(plan, kept, before) {
  rows <- length(kept$row_names)
  if (plan$nfolds > 1L && !is.null(kept$extras$foldid)) {
    given <- fold_labels(kept, "foldid", before)
    distinct <- check_fold_count(unique(given))
    return(list(numbers = match(given, distinct), labels = label_text(distinct)))
  }
  numbers <- if (plan$nfolds == 1L) {
    rep(1L, rows)
  } else if (!is.null(kept$extras$groups)) {
    group_folds(plan, fold_labels(kept, "groups", before))
  } else if (!is.null(kept$extras$id)) {
    seed <- engine_hash_folds(label_text(kept$extras$id[1L]), plan$seed, .Machine$integer.max)
    engine_draw_folds(rows, seed, plan$nfolds)
  } else {
    draw_even_folds(rows, before$sizes %||% numeric(plan$nfolds))
  }
  sizes <- if (plan$draws_folds) as.double(tabulate(numbers, plan$nfolds))
  list(numbers = numbers, labels = seq_len(plan$nfolds), sizes = sizes)
}

# A chunk's odd rows go to the folds that have fewest so far, so that short chunks leave none empty.
draw_even_folds <- function(rows, sizes) {
  count <- length(sizes)
  drawn <- engine_draw_folds(rows, draw_seed(), count)
  folds <- integer(count)
  folds[order(tabulate(drawn, count), decreasing = TRUE)] <- order(sizes, sample.int(count))
  folds[drawn]
}

# The kept rows' `foldid` or `groups`, as doubles or as text, whatever their type in this chunk.
fold_labels <- function(kept, name, before) {
  labels <- kept$extras[[name]]
  if (NCOL(labels) > 1L) refuse(name, "a vector, for data that are read in chunks", labels)
  if (anyNA(labels)) refuse_row(name, "present", labels, is.na(labels), row_numbers(kept, before))
  if (is.factor(labels) || is.character(labels)) enc2utf8(as.character(labels)) else as.double(labels)
}

# Adding 0 gives -0 the label of 0.
label_text <- function(labels) if (is.numeric(labels)) sprintf("%.17g", labels + 0) else labels

check_fold_count <- function(labels) {
  if (length(labels) > most_chunked_folds) {
    abort("argument", "`foldid` must have at most %d labels for data that are read in chunks.", most_chunked_folds)
  }
  labels
}

# So many groups are listed, and dealt out evenly. More are hashed, which takes no memory and, at a
# hundred groups a fold, leaves the folds nearly even.
most_listed_groups <- function(nfolds) max(10000L, 100L * nfolds)

list_groups <- function(labels, nfolds) utils::head(unique(labels), most_listed_groups(nfolds) + 1L)

# The labels are sorted, so that the order of the rows does not matter.
assign_groups <- function(plan, labels) {
  if (plan$nfolds == 1L || is.null(labels)) {
    return(plan)
  }
  if (length(labels) < plan$nfolds) {
    abort("argument", "`nfolds` must be at most the number of groups, %d, not %d.", length(labels), plan$nfolds)
  }
  plan$groups <- if (length(labels) > most_listed_groups(plan$nfolds)) {
    list(seed = draw_seed())
  } else {
    list(labels = sort(labels, method = "radix"), folds = sample(rep_len(seq_len(plan$nfolds), length(labels))))
  }
  plan
}

group_folds <- function(plan, labels) {
  groups <- plan$groups
  if (!is.null(groups$seed)) {
    groups$labels <- unique(labels)
    groups$folds <- engine_hash_folds(as.character(groups$labels), groups$seed, plan$nfolds)
  }
  folds <- groups$folds[match(labels, groups$labels)]
  if (anyNA(folds)) abort("data", "This model reads `data` twice, but its `groups` changed in between.")
  folds
}
