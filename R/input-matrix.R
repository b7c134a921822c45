# Designs from `x` and `y`.

matrix_design <- function(inputs, extras, args) {
  x <- inputs$x
  if (is_lazy(x)) abort("argument", "Data that are read in chunks need a formula, as in `ridge_fit(y ~ ., data)`.")
  design <- if (is.data.frame(x) && (args$sparse || !all(vapply(x, is_plain_number, NA, USE.NAMES = FALSE)))) {
    coded_design(x, args)
  } else {
    # Numeric columns have no factors for `contrasts` to name.
    if (!is.null(args$contrasts)) factor_codings(list(), args$contrasts)
    given <- matrix_columns(x, "x", detach = args$model)
    list(
      data = list(x = given$x, names = fill_names(given$names, given$ncol), row_names = given$row_names),
      blueprint = list(ncol = given$ncol, given_names = given$names)
    )
  }
  rows <- design$data$x$nrow
  design$data$y <- check_length(as_base_type(inputs$y), "y", rows)
  design$extras <- evaluate_extras(extras, NULL, rows)
  if (!is.null(args$na.action) || !is.null(design$extras$subset)) {
    abort("argument", "`subset` and `na.action` need a formula. With `x` and `y`, index them.")
  }
  design$data$offset <- check_offset(design$extras$offset)
  design$response <- "y"
  design$intercept <- args$intercept
  design
}

# A data frame with factors, text or dates is coded as `~ .` would code it.
coded_design <- function(x, args) {
  formula <- stats::as.formula(quote(~.), baseenv())
  design <- frame_design(formula, x, list(), stats::na.pass, args)
  design$blueprint$formula <- NULL
  design
}

is_plain_number <- function(values) {
  (is.numeric(values) || is.logical(values)) && is.null(dim(values))
}

matrix_columns <- function(x, name, detach = FALSE) {
  if (is.data.frame(x)) {
    return(list(
      x = new_columns(frame_columns(x, detach), nrow(x)), ncol = length(x), names = names(x),
      row_names = attr(x, "row.names")
    ))
  }
  if (isS4(x) && methods::is(x, "sparseMatrix")) {
    return(list(x = sparse_columns(x, name), ncol = ncol(x), names = colnames(x), row_names = rownames(x)))
  }
  if (isS4(x) && methods::is(x, "Matrix")) x <- as.matrix(x)
  if (is.character(x) && is.matrix(x)) {
    for (j in seq_len(ncol(x))) check_text(x[, j], fill_names(colnames(x), ncol(x))[j], TRUE)
  }
  if (!(is.numeric(x) || is.logical(x)) || length(dim(x)) > 2L) {
    refuse(name, "a numeric or sparse matrix, or a data frame", x)
  }
  list(
    x = new_columns(list(decode_integer64(x)), NROW(x)), ncol = NCOL(x),
    names = if (is.matrix(x)) colnames(x), row_names = if (is.matrix(x)) rownames(x) else names(x)
  )
}

is_blank <- function(names) is.na(names) | names == ""

fill_names <- function(names, count) {
  if (is.null(names)) {
    return(sprintf("V%d", seq_len(count)))
  }
  blank <- which(is_blank(names))
  if (length(blank) > 0L) names[blank] <- sprintf("V%d", blank)
  names
}

forge_matrix <- function(blueprint, newdata) {
  if (is.atomic(newdata) && !is.null(newdata) && is.null(dim(newdata)) && blueprint$ncol > 1L) {
    newdata <- t(newdata)
  }
  given <- matrix_columns(newdata, "newdata")
  select <- match_columns(blueprint, given)
  if (is.data.frame(newdata)) {
    used <- select %||% seq_len(given$ncol)
    given$x$blocks <- given$x$blocks[used]
    retyped <- Position(Negate(is_plain_number), given$x$blocks)
    if (!is.na(retyped)) refuse_retyped(given$names[used][retyped], "numeric", given$x$blocks[[retyped]])
  } else if (!is.null(given$x$sparse) && !is.null(select)) {
    given$x <- sparse_columns(newdata[, select, drop = FALSE], "newdata")
  } else {
    given$x$select <- select
  }
  list(x = given$x, row_names = given$row_names)
}

# The positions in the new data of the fit's columns, or NULL where they are already in place.
match_columns <- function(blueprint, given) {
  wanted <- blueprint$given_names
  if (all(is_blank(wanted)) || all(is_blank(given$names)) || identical(wanted, given$names)) {
    if (given$ncol != blueprint$ncol) {
      abort(
        "data", "`newdata` must have the fit's %s, not %d.",
        counted(blueprint$ncol, "column"), given$ncol
      )
    }
    return(NULL)
  }
  unnamed <- which(is_blank(wanted))
  named <- wanted[!is_blank(wanted)]
  check_columns_present(named, given$names)
  if (anyDuplicated(named)) {
    abort(
      "data", "The fit has several columns named %s, so `newdata` must have exactly its names.",
      quoted(unique(named[duplicated(named)]))
    )
  }
  select <- match(wanted, given$names)
  if (length(unnamed) > 0L) {
    if (given$ncol != blueprint$ncol || any(select[-unnamed] != seq_along(wanted)[-unnamed])) {
      abort("data", "Column %d of the fit has no name, so `newdata` must keep its order.", unnamed[1L])
    }
    return(NULL)
  }
  select
}

check_columns_present <- function(wanted, names, argument = "newdata") {
  absent <- wanted[!wanted %in% names]
  if (length(absent) > 0L) {
    abort("data", "`%s` must have every column of the model, but lacks %s.", argument, quoted(absent))
  }
  repeated <- intersect(names[duplicated(names)], wanted)
  if (length(repeated) > 0L) {
    abort("data", "`%s` must name each column once, but repeats %s.", argument, quoted(repeated))
  }
}

refuse_retyped <- function(name, kind, values, where = "`newdata`") {
  if (is.character(values) && kind == "numeric") check_text(values, name, TRUE)
  abort("data", "Column `%s` of %s must be %s, as it was before, not %s.", name, where, kind, column_kind(values))
}
