# Predictions that stay where the data are: the model becomes a dplyr expression.

predict_lazily <- function(fit, newdata, lambda, type, newoffset) {
  if (!is.null(newoffset)) abort("argument", "A lazy table takes no `newoffset`: its offset must be a column.")
  from_link <- switch(type, link = \(table, link) link, response = family_of(fit$settings)$lazy_mean)
  if (is.null(from_link)) abort("unavailable", "For this model a lazy table has no \"%s\". Collect it first.", type)
  offset <- if (fit$blueprint$needs_newoffset) offset_column(fit$blueprint)
  columns <- lazy_columns(fit$blueprint, newdata, offset)
  table <- describe_lazy(newdata, columns, fit$blueprint[["kinds"]])
  models <- solve_at(fit, lambda)
  prediction <- function(k) {
    terms <- lazy_terms(fit, unname(models$beta[, k]), table)
    if (!is.null(offset)) terms <- c(terms, lazy_number(table, offset))
    from_link(table, balanced_sum(c(list(lazy_constant(table, models$a0[[k]])), terms)))
  }
  names <- if (is.null(fit$outputs)) ".pred" else paste0(".pred_", fit$outputs)
  dplyr::mutate(newdata, !!!stats::setNames(lapply(seq_along(names), prediction), names))
}

offset_column <- function(blueprint) {
  offset <- if (!is.null(blueprint[["offset"]])) rlang::quo_get_expr(blueprint[["offset"]])
  if (!is.name(offset)) abort("unavailable", "A lazy table's offset must be a column that a formula fit named.")
  as.character(offset)
}

# The columns that the model reads; for a matrix fit, in the order of its slopes.
lazy_columns <- function(blueprint, data, offset) {
  if (!inherits(data, c("tbl_lazy", "Dataset", "ArrowTabular", "arrow_dplyr_query", "RecordBatchReader"))) {
    abort("argument", "`newdata` must be a table that dplyr can query, not an Arrow %s.", class(data)[1L])
  }
  available <- if (inherits(data, "tbl_lazy")) colnames(data) else names(data)
  if (is.null(blueprint$terms)) {
    return(available[match_columns(blueprint, list(names = available, ncol = length(available))) %||% TRUE])
  }
  columns <- union(names(blueprint$kinds), offset)
  check_columns_present(columns, available)
  columns
}

# Databases limit the depth of an expression.
balanced_sum <- function(terms) {
  if (length(terms) == 1L) {
    return(terms[[1L]])
  }
  first <- seq_len(length(terms) %/% 2L)
  call("(", call("+", balanced_sum(terms[first]), balanced_sum(terms[-first])))
}

lazy_terms <- function(fit, slopes, table) {
  blueprint <- fit$blueprint
  times <- function(column, slope) call("*", lazy_number(table, column), lazy_constant(table, slope))
  if (is.null(blueprint$terms)) {
    return(unname(Map(times, names(table$kinds), slopes)))
  }
  terms <- blueprint$terms
  labels <- attr(terms, "term.labels")
  plain_column <- function(call, label, kinds = "numeric") {
    if (!is.name(call) || !blueprint$kinds[as.character(call)] %in% kinds) refuse_lazy_term(label)
    as.character(call)
  }
  of_term <- function(term) {
    call <- str2lang(labels[term])
    own <- slopes[blueprint$term_of == term]
    coding <- blueprint$factors[[if (is.name(call)) as.character(call) else labels[term]]]
    if (is.null(coding)) {
      column <- plain_column(call, labels[term])
      return(Map(times, c(column, blueprint$runs$hidden[blueprint$runs$leader == column]), own))
    }
    if (rlang::is_call(call, factor_functions, n = 1L)) call <- call[[2L]]
    column <- plain_column(call, labels[term], lazy_level_kinds)
    list(lazy_factor(table, column, blueprint$kinds[[column]], coding, own))
  }
  offsets <- lapply(as.list(attr(terms, "variables"))[1L + attr(terms, "offset")], function(offset) {
    lazy_number(table, plain_column(offset[[2L]], deparse1(offset)))
  })
  unname(c(unlist(lapply(seq_along(labels), of_term), recursive = FALSE), offsets))
}

refuse_lazy_term <- function(label) {
  abort(
    "unavailable", paste(
      "A lazy table is predicted only from numeric columns, and from factors of text, numbers or dates,",
      "not `%s`. Collect it first."
    ),
    label
  )
}

# A level that the fit never saw gives a missing value: a query cannot stop.
lazy_factor <- function(table, column, kind, coding, slopes) {
  levels <- coding$levels
  is_full <- length(slopes) == length(levels)
  effects <- if (is_full) slopes else drop(stats::contrasts(apply_coding(levels, coding, column)) %*% slopes)
  tests <- lazy_level_tests(table, column, kind, levels)
  can_occur <- lengths(tests) > 0L
  if (!any(can_occur)) {
    found <- table$kinds[[column]]
    abort("data", "Column `%s` of `newdata` is %s, so cannot hold %s.", column, found, quoted(levels, "\""))
  }
  case <- function(test, effect) call("~", test, lazy_constant(table, effect))
  as.call(c(quote(case_when), unname(Map(case, tests[can_occur], effects[can_occur]))))
}
