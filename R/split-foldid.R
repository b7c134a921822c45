# The folds that the user gives in `foldid`.
split_foldid <- function() {
  list(
    resample = given_folds, chunk_folds = given_chunk_folds,
    describe = \(scheme, design) describe_folds(scheme$nfolds, length(scheme[["folds"]]))
  )
}

given_folds <- function(design, validation) {
  foldid <- check_labels(design$extras$foldid, "foldid")
  list(folds = lapply(if (is.matrix(foldid)) asplit(foldid, 2L) else list(foldid), renumber))
}

renumber <- function(labels) {
  if (is.integer(labels) && min(labels) == 1L && max(labels) <= length(labels) && all(tabulate(labels) > 0L)) {
    return(as.vector(labels))
  }
  match(labels, sort(unique(labels), method = "radix"))
}

given_chunk_folds <- function(pipeline, kept, before) {
  given <- fold_labels(kept, "foldid", before)
  distinct <- check_fold_count(unique(given))
  list(numbers = match(given, distinct), labels = label_text(distinct))
}

check_fold_count <- function(labels) {
  most <- chunk_support$max_folds
  if (length(labels) > most) {
    abort("argument", "`foldid` must have at most %d labels for data that are read in chunks.", most)
  }
  labels
}
