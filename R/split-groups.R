# Random folds in which the rows with the same label in `groups` stay together.
split_groups <- function() {
  list(
    resample = grouped_folds, chunk_folds = grouped_chunk_folds, options = split_random()$options,
    describe = \(scheme, design) paste0(describe_random_folds(scheme, design), ", with groups kept together"),
    listing = list(
      of_chunk = \(pipeline, kept, before) list_groups(fold_labels(kept, "groups", before), pipeline$nfolds),
      merge = \(old, new, pipeline) list_groups(c(old, new), pipeline$nfolds), assign = assign_groups
    )
  )
}

grouped_folds <- function(design, validation) {
  groups <- check_labels(design$extras$groups, "groups")
  if (NCOL(groups) > 1L) refuse("groups", "a vector", groups)
  random_folds(design, validation, match(groups, unique(groups)))
}

# In chunks, up to so many groups are listed in a first pass, and divided evenly among the folds. More are hashed,
# which takes no memory and, at a hundred groups a fold, leaves the folds nearly even.
max_listed_groups <- function(nfolds) max(10000L, 100L * nfolds)

list_groups <- function(labels, nfolds) utils::head(unique(labels), max_listed_groups(nfolds) + 1L)

# The labels are sorted, so that the order of the rows does not matter.
assign_groups <- function(pipeline, labels) {
  check_enough_units(pipeline$nfolds, length(labels), "groups")
  pipeline$groups <- if (length(labels) > max_listed_groups(pipeline$nfolds)) {
    list(seed = draw_seed())
  } else {
    list(labels = sort(labels, method = "radix"), folds = sample(rep_len(seq_len(pipeline$nfolds), length(labels))))
  }
  pipeline
}

grouped_chunk_folds <- function(pipeline, kept, before) {
  labels <- fold_labels(kept, "groups", before)
  groups <- pipeline$groups
  if (!is.null(groups$seed)) {
    groups$labels <- unique(labels)
    groups$folds <- engine_hash_folds(as.character(groups$labels), groups$seed, pipeline$nfolds)
  }
  numbers <- groups$folds[match(labels, groups$labels)]
  if (anyNA(numbers)) abort("data", "This model reads `data` more than once, but its `groups` changed in between.")
  list(numbers = numbers, labels = seq_len(pipeline$nfolds))
}
