# The splits that the user gives in `splits`.
split_given <- function() {
  list(
    resample = given_resampling, open = open_given_splits, describe = describe_given_splits,
    chunk_folds = function(pipeline, kept, before) {
      numbered_chunk_folds(pipeline$labels[pmin(row_numbers(kept, before), length(pipeline$labels))])
    }
  )
}

# The result has the `sets`, each a list of `train` and `test` rows. From rsample it also has their `data` and `origin`.
check_splits <- function(splits) {
  if (inherits(splits, "initial_validation_split")) {
    abort("argument", "`splits` has three parts. Give `rsample::validation_set()` of it.")
  }
  is_rset <- inherits(splits, "rset")
  is_one <- inherits(splits, "rsplit") || setequal(names(splits), c("train", "test"))
  sets <- if (is_rset) splits$splits else if (is_one) list(splits) else splits
  if (!is.list(sets) || is.data.frame(sets) || length(sets) == 0L) {
    refuse("splits", "an rsample `rset`, or a list of `list(train =, test =)`", splits)
  }
  ids <- if (is_rset) do.call(paste, unclass(splits)[grep("^id[0-9]*$", names(splits))]) else names(sets)
  sets <- named_splits(sets, ids)
  list(
    sets = Map(check_split, sets, names(sets)), data = if (inherits(sets[[1L]], "rsplit")) sets[[1L]]$data,
    origin = if (is_rset) class(splits)[1L]
  )
}

check_split <- function(split, name) {
  if (inherits(split, "rsplit")) {
    context <- sprintf("%s could not be read", name)
    split <- with_context("argument", context, list(train = split$in_id, test = rsample::complement(split)))
  }
  if (!is.list(split) || !identical(sort(names(split)), c("test", "train"))) {
    abort("argument", "%s must be a `list(train =, test =)` of row numbers, not %s.", name, describe(split))
  }
  check_half <- function(half) {
    rows <- split[[half]]
    if (length(rows) == 0L) abort("argument", "%s has no `%s` row.", name, half)
    if (!is.numeric(rows)) abort("argument", "%s must have row numbers in `%s`, not %s.", name, half, describe(rows))
    if (is.integer(rows)) rows else whole_rows(decode_integer64(rows), name)
  }
  list(train = check_half("train"), test = check_half("test"))
}

whole_rows <- function(rows, name) {
  whole <- suppressWarnings(as.integer(rows))
  if (!isTRUE(all(whole == rows))) refuse_split_row(name, rows[is.na(whole) | whole != rows][1L], "whole numbers")
  whole
}

refuse_split_row <- function(name, row, rule) {
  abort("argument", "%s has row %s, but the rows are %s.", name, format(row, scientific = FALSE), rule)
}

check_split_range <- function(sets, rows) {
  for (name in names(sets)) {
    listed <- unlist(sets[[name]], use.names = FALSE)
    bad <- listed[is.na(listed) | listed < 1L | listed > rows]
    if (length(bad) > 0L) refuse_split_row(name, bad[1L], sprintf("numbered from 1 to %.0f", rows))
  }
}

# The `labels` of the folds of so many rows, and the `splits` in terms of those.
group_splits <- function(sets, rows) {
  grouping <- engine_group_rows(sets, rows) %||% check_split_range(sets, rows)
  names(grouping$splits) <- names(sets)
  for (k in seq_along(sets)) {
    split <- grouping$splits[[k]]
    both <- split$test[split$test %in% split$train]
    if (length(both) > 0L) {
      abort("argument", "%s has row %d in both `train` and `test`.", names(sets)[k], match(both[1L], grouping$labels))
    }
  }
  grouping
}

given_resampling <- function(design, validation) {
  given <- validation$splits
  rows <- design$given$rows
  check_split_data(given$data, rows, design$given$columns)
  grouping <- group_splits(given$sets, rows)
  list(folds = list(grouping$labels[design$given$kept %||% TRUE]), splits = grouping$splits, origin = given$origin)
}

# rsample's row numbers refer to its own copy of the data, which may be a part of the user's, or in another order.
check_split_data <- function(own, rows, columns = NULL) {
  hint <- "Fit the data that they were made from, which are `splits$splits[[1]]$data`."
  if (!is.null(own) && NROW(own) != rows) {
    abort("argument", "`splits` are of %s, but the data have %.0f. %s", counted(NROW(own), "row"), rows, hint)
  }
  is_changed <- function(name) is_plain_number(own[[name]]) && !identical(own[[name]], columns[[name]])
  changed <- Find(is_changed, intersect(names(own), names(columns)))
  if (!is.null(changed) && identical(sort(own[[changed]]), sort(columns[[changed]]))) {
    abort("argument", "`splits` are of these rows in another order. %s", hint)
  }
}

# The rows are not counted yet. The last label stands for any that follow those of the splits.
open_given_splits <- function(pipeline, source, validation) {
  if (is.null(source$each)) abort("argument", "Spark's rows have no numbers for `splits`. Use `time` or `foldid`.")
  sets <- validation$splits$sets
  last <- max(vapply(sets, \(split) max(split$train, split$test, 0L, na.rm = TRUE), 0))
  grouping <- group_splits(sets, min(last + 1, .Machine$integer.max))
  is_repeated <- vapply(grouping$splits, \(split) anyDuplicated(split$train) + anyDuplicated(split$test) > 0L, NA)
  refuse_in_chunks(if (any(is_repeated)) "splits", "A split there cannot repeat a row.")
  pipeline$labels <- grouping$labels
  with_chunk_splits(pipeline, list(splits = grouping$splits, origin = validation$splits$origin))
}

describe_given_splits <- function(scheme, design) {
  origin <- if (!is.null(scheme$origin)) sprintf(" (rsample's %s)", scheme$origin)
  paste0("validation on ", counted(scheme$nfolds, "given split"), origin)
}
