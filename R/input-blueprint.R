# A blueprint records what a formula's variables were at fit time, so that new rows can be coded alike.

new_blueprint <- function(terms, variables, columns, rows, runs, contrasts) {
  is_used <- used_variables(terms)
  calls <- attr(terms, "predvars")
  is_predictor <- seq_along(variables) != attr(terms, "response")
  # Prediction must not ask for a variable that no term uses, so a used one takes its place.
  is_unused <- is_predictor & !is_used
  is_unused[attr(terms, "offset")] <- FALSE
  if (any(is_unused) && any(is_used)) calls[1L + which(is_unused)] <- as.list(calls)[1L + which.max(is_used)]
  attr(terms, "predvars") <- calls
  calls <- calls[c(TRUE, is_predictor)]

  # The data that prediction will ask for: columns, and anything else with a value for each row.
  sources <- all.vars(calls)
  is_column <- sources %in% names(columns)
  found <- columns[sources[is_column]]
  is_data <- lengths(found) >= rows
  if (!all(is_column)) {
    outside <- mget(sources[!is_column], environment(terms), ifnotfound = list(NULL), inherits = TRUE)
    found <- c(found, outside)
    is_data <- c(is_data, vapply(outside, NROW, 0L) == rows & rows > 1L)
  }
  skipped <- c("list", names(found)[is_data])
  environment(terms) <- minimal_environment(calls, environment(terms), skipped, found[!is_data])
  kinds <- vapply(found[is_data], column_kind, "")
  kinds[runs$hidden] <- "numeric"
  list(terms = terms, kinds = kinds, runs = runs, factors = factor_codings(variables[is_used], contrasts))
}

# `y ~ . - id` leaves `id` among the variables, though no term uses it.
used_variables <- function(terms) {
  involved <- attr(terms, "factors")
  size <- dim(involved)
  if (length(involved) == 0L) FALSE else .rowSums(involved, size[1L], size[2L]) > 0
}

column_kind <- function(values) {
  if (is.numeric(values) && is.null(attributes(values))) {
    "numeric"
  } else if (is.factor(values) || is.character(values)) {
    "categorical"
  } else if (inherits(values, "difftime")) {
    paste("a time difference in", units(values))
  } else if (inherits(values, c("Date", "POSIXt"))) {
    if (inherits(values, "Date")) "a date" else "a date-time"
  } else if (NCOL(values) > 1L) {
    sprintf("a matrix of %d columns", ncol(values))
  } else if (is.numeric(values)) {
    "numeric"
  } else {
    typeof(values)
  }
}

# Checks new columns against their kinds. Numbers may name a factor's levels, and a column of
# nothing but NA, which R reads as logical, is of any kind.
restore_kinds <- function(columns, kinds, where = "`newdata`") {
  found <- vapply(columns, column_kind, "")
  for (name in names(kinds)[found != kinds]) {
    values <- columns[[name]]
    is_empty <- is.logical(values) && all(is.na(values))
    columns[[name]] <- if (kinds[[name]] == "categorical" && is.atomic(values)) {
      as.character(values)
    } else if (is_empty) {
      as.double(values)
    } else {
      refuse_retyped(name, kinds[[name]], values, where)
    }
  }
  columns
}

# What model.frame() and other packages need beyond the design `x`, which holds the plain numeric variables: the other
# variables, and the columns that they and the `calls` read. Only the `kept` rows, and nothing that the model does not
# use.
other_variables <- function(terms, kept, x, columns, calls, rows) {
  special <- c(1L, attr(terms, "offset"), attr(terms, "strata"))
  is_needed <- used_variables(terms) | seq_along(kept$variables) %in% special
  variables <- kept$variables[is_needed]
  names <- setdiff(
    c(all.vars(attr(terms, "variables")[c(TRUE, is_needed)]), unlist(lapply(calls, all.vars))), names(variables)
  )
  sources <- lapply(stats::setNames(nm = names), \(name) columns[[name]] %||% get0(name, environment(terms)))
  sources <- sources[vapply(sources, \(values) is.atomic(values) && NROW(values) == rows, NA)]
  if (length(sources) > 0L && !is.null(kept$positions)) {
    sources <- frame_columns(new_frame(sources, .set_row_names(rows))[kept$positions, , drop = FALSE])
  }
  extras <- list(`(weights)` = kept$extras$weights, `(offset)` = kept$extras$offset)
  c(variables[!names(variables) %in% names(x$blocks)], sources, extras[lengths(extras) > 0L])
}
