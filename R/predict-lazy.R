# Predictions that stay where the data are: the model becomes a dplyr expression.

predict_lazily <- function(fit, newdata, lambda, type, newoffset) {
  if (!is.null(newoffset)) abort("argument", "A lazy table takes no `newoffset`: its offset must be a column.")
  compares_classes <- type == "class" || (type == "response" && fit$settings$family == "multinomial")
  if (compares_classes || fit$blueprint$needs_newoffset) {
    abort("unavailable", "A lazy table gets only links and single means, and any offset must be in the formula.")
  }
  models <- solve_at(fit, lambda)
  link <- function(k) {
    total <- balanced_sum(c(models$a0[[k]], lazy_terms(fit, unname(models$beta[, k]), colnames_of(newdata))))
    if (type == "link" || is_least_squares(fit$settings)) {
      total
    } else if (fit$settings$family == "binomial") {
      bquote(1 / (1 + exp(0 - .(total))))
    } else {
      call("exp", total)
    }
  }
  names <- if (is.null(fit$outputs)) ".pred" else paste0(".pred_", fit$outputs)
  dplyr::mutate(newdata, !!!stats::setNames(lapply(seq_along(names), link), names))
}

colnames_of <- function(data) if (inherits(data, "tbl_lazy")) colnames(data) else names(data)

# Databases limit the depth of an expression.
balanced_sum <- function(terms) {
  if (length(terms) == 1L) {
    return(terms[[1L]])
  }
  first <- seq_len(length(terms) %/% 2L)
  call("(", call("+", balanced_sum(terms[first]), balanced_sum(terms[-first])))
}

lazy_terms <- function(fit, slopes, available) {
  blueprint <- fit$blueprint
  times <- function(column, slope) call("*", call("as.double", as.name(column)), slope)
  if (is.null(blueprint$terms)) {
    check_columns_present(blueprint$given_names %||% fit$predictors, available)
    return(unname(Map(times, fit$predictors, slopes)))
  }
  check_columns_present(names(blueprint$kinds), available)
  terms <- blueprint$terms
  labels <- attr(terms, "term.labels")
  of_term <- function(term) {
    call <- str2lang(labels[term])
    own <- blueprint$term_of == term
    coding <- blueprint$factors[[if (is.name(call)) as.character(call) else labels[term]]]
    column <- lazy_column(
      if (!is.null(coding) && rlang::is_call(call, factor_functions, n = 1L)) call[[2L]] else call, labels[term]
    )
    if (!is.null(coding)) {
      return(list(lazy_factor(column, blueprint$kinds[[column]], coding, slopes[own])))
    }
    if (blueprint$kinds[[column]] != "numeric") lazy_column(NULL, labels[term])
    Map(times, c(column, blueprint$runs$hidden[blueprint$runs$leader == column]), slopes[own])
  }
  offsets <- lapply(as.list(attr(terms, "variables"))[1L + attr(terms, "offset")], function(offset) {
    times(lazy_column(offset[[2L]], deparse1(offset)), 1)
  })
  unname(c(unlist(lapply(seq_along(labels), of_term), recursive = FALSE), offsets))
}

lazy_column <- function(call, label) {
  if (!is.name(call)) {
    abort(
      "unavailable", "A lazy table is predicted only from numeric columns and factors, not `%s`. Collect it first.",
      label
    )
  }
  as.character(call)
}

# A level that the fit never saw gives a missing value: a query cannot stop.
lazy_factor <- function(column, kind, coding, slopes) {
  levels <- coding$levels
  is_full <- length(slopes) == length(levels)
  effects <- if (is_full) slopes else drop(stats::contrasts(apply_coding(levels, coding, column)) %*% slopes)
  value <- as.name(column)
  matches <- function(level) {
    switch(kind,
      logical = if (level == "TRUE") value else call("!", value),
      numeric = equals_level(value, as.numeric(level)),
      call("==", call("as.character", value), level)
    )
  }
  case <- function(level, effect) call("~", matches(level), call("as.double", effect))
  as.call(c(quote(case_when), unname(Map(case, levels, effects))))
}

# factor() names a level by its first 15 digits.
equals_level <- function(value, level) {
  if (!is.finite(level) || level == 0) {
    return(call("==", value, level))
  }
  call("<=", call("abs", call("-", call("as.double", value), level)), 0.6 * 10^(floor(log10(abs(level))) - 14))
}
