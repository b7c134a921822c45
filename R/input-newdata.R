# New rows, coded as the fit's own were.

# The rows to predict, as x, row_names, offset and any kernel's features.
new_rows <- function(fit, newdata, newoffset = NULL, newkernel = NULL, is_kernel_only = FALSE) {
  if (is.null(newkernel) && (is.null(newdata) || !has_kernel(fit))) {
    return(new_predictor_rows(fit, newdata, newoffset))
  }
  if (!has_kernel(fit)) abort("argument", "`newkernel` is for a fit that has a `kernel`.")
  if (!is.null(newdata)) {
    rows <- new_predictor_rows(fit, newdata, newoffset)
  } else {
    if (!is_kernel_only && (length(fit$predictors) > 0L || (has_offset(fit) && is.null(newoffset)))) {
      abort("argument", "This model has predictors or an offset, so `newkernel` needs `newdata` beside it.")
    }
    first <- new_kernels(fit$map, newkernel)[[1L]]
    rows <- list(x = new_columns(list(), nrow(first)), row_names = rownames(first))
    if (!is.null(newoffset)) rows$offset <- check_offset(check_length(newoffset, "newoffset", nrow(first)), "newoffset")
  }
  c(rows, list(features = new_features(fit$map, newkernel, newdata, rows)))
}

new_predictor_rows <- function(fit, newdata, newoffset) {
  blueprint <- fit$blueprint
  if (!is.null(newoffset)) {
    if (is.null(newdata) || !(blueprint$needs_newoffset || length(attr(blueprint$terms, "offset")) > 0L)) {
      abort("argument", "`newoffset` goes only with `newdata`, for a fit that has an offset.")
    }
    if (!blueprint$needs_newoffset) blueprint <- without_offset_terms(blueprint)
  }
  if (is.null(newdata)) {
    return(c(rows_of(fit, "Predicting without `newdata`"), list(na.action = fit$na.action)))
  }
  rows <- if (is.null(blueprint$terms)) new_matrix_rows(blueprint, newdata) else new_formula_rows(blueprint, newdata)
  if (blueprint$needs_newoffset || !is.null(newoffset)) {
    name <- if (is.null(newoffset)) "offset" else "newoffset"
    offset <- as_base_type(newoffset %||% evaluate_offset(blueprint, newdata))
    if (!is.numeric(offset) && !(is.logical(offset) && all(is.na(offset)))) refuse(name, "numeric", offset)
    check_offset_shape(offset, fit$outputs, name)
    rows$offset <- add_offsets(list(rows$offset, check_length(offset, name, rows$x$nrow) + 0))
  }
  rows
}

# The response of new rows, as it was given.
new_outcomes <- function(fit, newdata) {
  formula <- fit$blueprint$formula %||% abort("argument", "This fit has no formula, so `newy` is required.")
  response <- attr(fit$blueprint$terms, "predvars")[[2L]]
  newdata <- as_frame(newdata, "newdata")
  absent <- setdiff(all.vars(response), names(newdata))
  if (length(absent) > 0L) abort("data", "`newdata` lacks the response's %s. Add it, or give `newy`.", quoted(absent))
  check_columns_present(all.vars(response), names(newdata))
  evaluate_survival_terms(rlang::new_quosure(response, environment(formula)), frame_columns(newdata))
}

new_formula_rows <- function(blueprint, newdata) {
  newdata <- as_frame(newdata, "newdata")
  kinds <- blueprint$kinds
  check_columns_present(names(kinds), names(newdata))
  columns <- restore_kinds(frame_columns(newdata)[names(kinds)], kinds)
  is_hidden <- names(columns) %in% blueprint$runs$hidden
  rows <- if (is.data.frame(newdata)) nrow(newdata)
  variables <- blank_as_missing(evaluate_variables(stats::delete.response(blueprint$terms), columns[!is_hidden], rows))
  row_names <- variable_row_names(newdata, variables)
  list(
    x = code_columns(blueprint, variables, columns[is_hidden], length(row_names))$x,
    row_names = row_names,
    offset = add_offsets(variables[attr(blueprint$terms, "offset") - attr(blueprint$terms, "response")])
  )
}

new_matrix_rows <- function(blueprint, newdata) {
  if (is.atomic(newdata) && !is.null(newdata) && is.null(dim(newdata)) && blueprint$ncol > 1L) {
    newdata <- t(newdata)
  }
  given <- matrix_columns(newdata, "newdata")
  select <- match_columns(blueprint, given, hint = if (inherits(newdata, "sparseMatrix")) absent_words_hint)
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
match_columns <- function(blueprint, given, hint = NULL) {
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
  check_columns_present(named, given$names, hint = hint)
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

# New text lacks some of the training text's words. Other absent columns are a mistake, so zeros are not assumed.
absent_words_hint <- paste0(
  " If they are counts of zero, as of words that the new text lacks, add them:\n",
  "  absent <- setdiff(rownames(coef(fit, drop = FALSE)), c(\"(Intercept)\", colnames(newdata)))\n",
  "  zeros <- Matrix::Matrix(0, nrow(newdata), length(absent), sparse = TRUE, dimnames = list(NULL, absent))\n",
  "  newdata <- cbind(newdata, zeros)"
)

check_columns_present <- function(wanted, names, argument = "newdata", hint = NULL) {
  absent <- wanted[!wanted %in% names]
  if (length(absent) > 0L) {
    abort("data", "`%s` must have every column of the model, but lacks %s.%s", argument, quoted(absent), hint %||% "")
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
