# Offsets: offset() terms, the `offset` argument, and `newoffset`.

has_offset <- function(fit) fit$blueprint$needs_newoffset || !is.null(attr(fit$blueprint$terms, "offset"))

add_offsets <- function(offsets) {
  offsets <- offsets[lengths(offsets) > 0L]
  if (length(offsets) == 0L) {
    return(NULL)
  }
  for (offset in offsets) if (!is.numeric(offset)) refuse("offset", "numeric", offset)
  # A one-column matrix must add to a matrix of several as a vector does.
  Reduce(`+`, lapply(offsets, function(offset) if (NCOL(offset) == 1L) as.vector(offset) else offset))
}

check_offset <- function(offset, name = "offset") {
  if (is.null(offset)) {
    return(NULL)
  }
  values <- check_numbers(offset, name)
  if (NCOL(offset) > 1L) matrix(values, nrow(offset)) else values
}

check_offset_shape <- function(offset, outputs, name) {
  if (NCOL(offset) > 1L && NCOL(offset) != length(outputs)) {
    refuse(name, paste0("a vector", if (!is.null(outputs)) sprintf(" or %d columns", length(outputs))), offset)
  }
}

offset_blueprint <- function(quosure, column_names, rows) {
  kept <- row_expression(quosure, column_names, rows)
  if (!is.null(kept)) list(offset = kept$quosure, offset_columns = kept$columns)
}

# An expression with a value for each row, kept so that new rows can supply it. `columns` are the names in it that must
# come from those rows: everything except functions and short constants. So the training values are neither saved nor
# reused. Bare values give NULL.
row_expression <- function(quosure, column_names, rows) {
  expr <- rlang::quo_squash(quosure)
  if (!is.name(expr) && !(is.call(expr) && identical(strip_call(expr), expr))) {
    return(NULL)
  }
  env <- rlang::quo_get_env(quosure)
  is_by_row <- function(name) {
    value <- tryCatch(get(name, env), error = function(error) NULL)
    !(is.null(value) || is.function(value) || (is.atomic(value) && length(value) < max(rows, 2L)))
  }
  sources <- setdiff(all.vars(expr), c(".data", ".env"))
  columns <- Filter(function(name) name %in% column_names || is_by_row(name), sources)
  if (length(columns) > 0L) {
    env <- minimal_environment(expr, env, c(columns, ".data", ".env"))
    list(quosure = rlang::new_quosure(expr, env), columns = columns)
  }
}

# The value of the `offset` argument for new rows.
evaluate_offset <- function(blueprint, newdata) {
  quosure <- blueprint[["offset"]]
  if (is.null(quosure)) abort("argument", "The fit was given an `offset`, so `newoffset` is required.")
  ask <- function(reason) {
    abort(
      "argument", "The offset `%s` cannot be evaluated in `newdata`, so `newoffset` is required: %s.",
      deparse1(rlang::quo_get_expr(quosure)), reason
    )
  }
  newdata <- as_frame(newdata, "newdata")
  wanted <- blueprint$offset_columns
  if (!all(wanted %in% names(newdata))) ask(paste("it has no column", quoted(setdiff(wanted, names(newdata)))))
  check_columns_present(wanted, names(newdata))
  value_in <- function(columns) {
    tryCatch(rlang::eval_tidy(quosure, columns), error = function(error) ask(conditionMessage(error)))
  }
  columns <- frame_columns(newdata)[wanted]
  # An expression that brings rows of its own would have them even for one new row.
  if (NROW(suppressWarnings(value_in(lapply(columns, utils::head, 1L)))) > 1L) ask("it has rows of its own")
  value_in(columns)
}

# The blueprint of a model whose offset() terms are supplied by `newoffset`, so that their columns are not needed.
without_offset_terms <- function(blueprint) {
  terms <- blueprint$terms
  calls <- attr(terms, "predvars")
  # A used variable takes their place, as in new_blueprint().
  calls[1L + attr(terms, "offset")] <- as.list(calls)[1L + which.max(used_variables(terms))]
  needed <- c(all.vars(calls[-(1L + attr(terms, "response"))]), blueprint$runs$hidden)
  blueprint$terms <- structure(terms, predvars = calls, offset = NULL)
  blueprint$kinds <- blueprint$kinds[names(blueprint$kinds) %in% needed]
  blueprint
}
