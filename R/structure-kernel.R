# Kernels, as columns. With K = L L', the term K a under the penalty a'K a is L b under the penalty b'b.

# A kernel's root for a design's rows: its `features` L and their `pivots`; and, to match new kernels by, the `size` and
# the `names` of the kernel as given, and the positions in it of those `rows`.
kernel_root <- function(kernel, label, design) {
  given <- design$given
  ids <- list(names = given$names, columns = given$columns, count = given$rows, kept = given$kept)
  rows <- match_kernel_rows(matrix_names(kernel), nrow(kernel), ids, label)
  note_positional_match(matrix_names(kernel), ids, label)
  own <- if (identical(rows, seq_len(nrow(kernel)))) kernel else kernel[rows, rows, drop = FALSE]
  root <- engine_kernel_root(own, list(label = label, positions = rows))
  if (ncol(root$features) == 0L) abort("argument", "`%s` is zero for every row of the data.", label)
  c(root, list(rows = rows, size = nrow(kernel), names = matrix_names(kernel)))
}

# Data that have lost their row names, as a tibble has, may also have been sorted.
note_positional_match <- function(names, ids, label) {
  is_named <- !is.null(names) && !identical(names, as.character(seq_along(names)))
  if (is_named && is.null(row_labels(names, ids, ids$kept %||% seq_len(ids$count), label))) {
    inform(
      "`%s` names its rows and the data do not, so they are matched by position. %s", label,
      "Add a text column of those names; or, if the order is right, `unname()` the kernel."
    )
  }
}

default_names_hint <- "R's default row names, 1, 2 and so on, do not count; a text column of identifiers does."

# The positions of some data's rows among a kernel's, which has `size` rows and may have `names`. `ids` has the data's
# `count` of rows, their `names`, any `columns`, and the rows that are `kept`.
match_kernel_rows <- function(names, size, ids, label) {
  kept <- ids$kept %||% seq_len(ids$count)
  labels <- if (!is.null(names)) row_labels(names, ids, kept, label)
  if (is.null(labels)) {
    if (size != ids$count) {
      abort(
        "argument", "`%s` must have a row for each of the %s, or names that match theirs, but has %s. %s", label,
        counted(ids$count, "row"), counted(size, "row"), default_names_hint
      )
    }
    return(kept)
  }
  if (identical(labels, names[kept])) {
    return(kept)
  }
  if (anyDuplicated(names)) {
    abort("argument", "`%s` must name each row once, but repeats %s.", label, quoted(names[duplicated(names)][1L]))
  }
  if (!all(labels %in% names)) abort("argument", "`%s` has no row named %s.", label, quoted(setdiff(labels, names)))
  match(labels, names)
}

# The kept rows' names among a kernel's `names`: their own, or else those in a column of text. NULL if they have none.
row_labels <- function(names, ids, kept, label) {
  own <- if (!identical(ids$names, seq_len(ids$count))) as.character(ids$names[kept])
  is_named <- function(labels) length(labels) > 0L && all(labels %in% names)
  if (is.character(ids$names) && any(own %in% names)) {
    return(own)
  }
  is_text <- vapply(
    ids$columns, \(values) (is.character(values) || is.factor(values)) && length(values) == ids$count, NA
  )
  found <- unique(Filter(is_named, lapply(ids$columns[is_text], \(values) as.character(values[kept]))))
  if (length(found) > 1L) found <- Filter(Negate(anyDuplicated), found) %or% found
  if (length(found) == 1L) {
    return(found[[1L]])
  }
  # Numbers may be identifiers or only positions, so they must not suggest another order.
  is_reordered <- function(values) {
    labels <- if (is.numeric(values) && length(values) == ids$count && as.character(values[kept[1L]]) %in% names) {
      as.character(values[kept])
    }
    is_named(labels) && !anyDuplicated(labels) && !identical(labels, own %or% names[kept])
  }
  if (length(found) > 1L || any(vapply(c(ids$columns, if (is.null(own)) list(seq_len(ids$count))), is_reordered, NA))) {
    abort(
      "argument", "It is not clear which row of `%s` goes with each row of the data. %s", label,
      "Give the data row names, or make one column of identifiers text with `as.character()`."
    )
  }
  if (is.character(ids$names) || is_named(own)) own
}

# The features of new rows, for each kernel side by side. `rows` are those of `newdata`, if there is any.
new_features <- function(map, newkernel, newdata, rows) {
  given <- new_kernels(map, newkernel)
  labels <- matrix_labels(map$kernels, if (is.null(newkernel)) "kernel" else "newkernel")
  ids <- list(names = rows$row_names, columns = if (is.list(newdata)) newdata, count = rows$x$nrow)
  of_kernel <- function(root, new, label) {
    if (is.null(newkernel) && is.null(row_labels(root$names, ids, seq_len(ids$count), label))) refuse_no_newkernel()
    own <- match_kernel_rows(rownames(new), nrow(new), ids, label)
    engine_kernel_features(root, new[own, training_columns(root, new, label), drop = FALSE])
  }
  do.call(cbind, unname(Map(of_kernel, map$kernels, given, labels)))
}

refuse_no_newkernel <- function() {
  abort(
    "argument", "This model has a kernel, so `predict()` needs `newkernel`, or new rows that the kernel names. %s",
    default_names_hint
  )
}

# Without `newkernel`, the kernels as they were given, if they have names to find new rows by.
new_kernels <- function(map, newkernel) {
  if (is.null(newkernel)) {
    return(lapply(map$kernels, \(root) root[["matrix"]] %||% refuse_no_newkernel()))
  }
  names <- names(map$kernels)
  if (!is_matrix_list(newkernel) && length(names) == 1L) newkernel <- stats::setNames(list(newkernel), names)
  if (!is_matrix_list(newkernel) || !identical(sort(names(newkernel)), sort(names))) {
    abort("argument", "`newkernel` must be a list of the model's kernels, %s.", quoted(names))
  }
  as_rows <- function(value) if (is.atomic(value) && is.null(dim(value))) t(value) else value
  Map(check_number_matrix, lapply(newkernel[names], as_rows), matrix_labels(map$kernels, "newkernel"))
}

# A new kernel's columns may be the training rows, or all the rows of the kernel as it was given.
training_columns <- function(root, new, label) {
  wanted <- root$names[root$rows]
  if (!is.null(wanted) && !is.null(colnames(new)) && !identical(colnames(new), wanted)) {
    if (!identical(colnames(new), root$names) && !identical(colnames(new), make.names(root$names))) {
      check_columns_present(wanted, colnames(new), label, " It needs a column for each training row.")
      return(match(wanted, colnames(new)))
    }
  } else if (ncol(new) == length(root$rows) && (!is.null(colnames(new)) || ncol(new) != root$size)) {
    return(seq_along(root$rows))
  }
  if (ncol(new) != root$size) {
    abort(
      "argument", "`%s` must have a column for each of the %s, not %d.", label,
      counted(length(root$rows), "training row"), ncol(new)
    )
  }
  root$rows
}
