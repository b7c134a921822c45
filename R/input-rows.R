# Which rows of a formula's data are used.

# Applies `subset` and `na.action` to everything with a value for each row, in step. Where neither
# drops a row, nothing is copied. With `skips_doubles`, variables of doubles are assumed to be complete.
# With `allows_empty`, losing every row is no error, and `missing` then counts each column's missing values.
keep_rows <- function(parts, row_names, na_action, terms, threads, allows_empty = FALSE, skips_doubles = FALSE) {
  subset <- parts$extras$subset
  parts$extras$subset <- NULL
  is_used <- used_variables(terms) | seq_along(parts$variables) == attr(terms, "response")
  parts$variables[is_used] <- blank_as_missing(parts$variables[is_used])
  searched <- if (skips_doubles) Filter(Negate(is.double), parts$variables) else parts$variables
  columns <- c(searched, parts$hidden, parts$extras)
  if (is.null(subset) && !may_have_missing(columns, length(row_names), threads)) {
    return(c(parts, list(row_names = row_names)))
  }
  extras <- stats::setNames(parts$extras, sprintf("(%s)", names(parts$extras)))
  whole <- new_frame(c(parts$variables, parts$hidden, extras, list(`(row)` = seq_along(row_names))), row_names)
  na_action <- match_na_action(na_action)
  if (!is.null(subset)) whole <- whole[check_subset(subset, row_names), , drop = FALSE]
  kept <- with_context("data", missing_context(count_missing(whole)), na_action(whole))
  missing <- if (nrow(kept) == 0L && nrow(whole) > 0L) count_missing(whole)
  if (!is.null(missing) && !allows_empty) refuse_incomplete(missing)
  columns <- frame_columns(kept)
  part_of <- c(rep(seq_along(parts), lengths(parts)), 0L)
  for (k in seq_along(parts)) parts[[k]] <- stats::setNames(columns[part_of == k], names(parts[[k]]))
  c(parts, list(
    row_names = attr(kept, "row.names"), positions = columns[[length(columns)]], na.action = attr(kept, "na.action"),
    missing = missing
  ))
}

match_na_action <- function(na_action) {
  na_action <- na_action %||% getOption("na.action") %||% stats::na.fail
  with_context("argument", "`na.action` must be a function", match.fun(na_action))
}

# On fewer rows, copying the columns costs less than a call to the engine.
min_engine_search_rows <- 200L

# anyNA() misses NaN in a column that Arrow marks as complete, and is slow on long vectors of doubles. A
# product with zeros finds both NA and NaN.
may_have_missing <- function(columns, rows, threads) {
  is_double <- vapply(columns, is.double, NA, USE.NAMES = FALSE)
  doubles <- columns[is_double]
  found <- if (rows < min_engine_search_rows || !any(is_double)) {
    unlist(doubles, use.names = FALSE)
  } else {
    count <- sum(vapply(doubles, function(values) prod(dim(values)[-1L]), 0))
    engine_predict(new_columns(doubles, rows), 0, numeric(count), threads)
  }
  anyNA(found) || anyNA(columns[!is_double], recursive = TRUE)
}

count_missing <- function(frame) vapply(frame, function(values) sum(is.na(values)), 0)

missing_context <- function(counts) {
  worst <- which.max(counts)
  sprintf("Column `%s` has %s", names(counts)[worst], counted(counts[worst], "missing value"))
}

refuse_incomplete <- function(counts) abort("data", "No row is complete. %s.", missing_context(counts))

check_subset <- function(subset, row_names) {
  rows <- length(row_names)
  if (is.logical(subset)) {
    return(which(check_length(subset, "subset", rows)))
  }
  chosen <- if (is.character(subset)) {
    match(subset, row_names)
  } else if (is.numeric(subset)) {
    with_context("argument", "`subset` must index the rows", seq_len(rows)[subset])
  }
  if (is.null(chosen) || anyNA(chosen)) refuse("subset", "logical, or existing rows", subset)
  chosen
}

# Indexes the rows of positive weight.
positive_rows <- function(data) if (is.null(data$weights)) TRUE else data$weights > 0
