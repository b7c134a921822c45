# How a formula's variables become the columns of a design.

# The levels and contrasts of each categorical variable.
factor_codings <- function(variables, contrasts) {
  variables <- variables[!vapply(variables, is_number_storage, NA)]
  check_contrast_names(contrasts, names(variables))
  if (length(variables) == 0L) {
    return(list())
  }
  code <- function(values, name) {
    if (!is.null(dim(values)) || !typeof(values) %in% c("integer", "character", "logical")) {
      abort("data", "Column `%s` must hold numbers or categories, not %s.", name, describe(values))
    }
    levels <- if (is.logical(values)) c("FALSE", "TRUE") else levels(factor(values, exclude = NULL))
    if (!anyNA(levels(values))) levels <- levels[!is.na(levels)]
    own <- if (identical(levels, levels(values))) attr(values, "contrasts")
    given <- if (is.list(contrasts)) contrasts[[name]] else contrasts
    default <- getOption("contrasts")[[1L + is.ordered(values)]]
    chosen <- if (length(levels) < 2L) "full" else given %||% own %||% default
    if (is.function(chosen)) chosen <- chosen(length(levels))
    list(levels = levels, contrasts = chosen)
  }
  Map(code, variables, names(variables))
}

check_contrast_names <- function(contrasts, factors) {
  unknown <- if (is.list(contrasts)) setdiff(names(contrasts), factors)
  if (length(unknown) > 0L) abort("argument", "`contrasts` names %s, not a factor of the model.", quoted(unknown))
}

apply_coding <- function(values, coding, name, is_sparse = FALSE) {
  levels <- coding$levels
  codes <- if (is.factor(values)) match(levels(values), levels)[values] else match(values, levels)
  if (anyNA(codes)) {
    unseen <- unique(as.character(values[is.na(codes) & !is.na(values)]))
    if (length(unseen) > 0L) {
      abort(
        "data", "Column `%s` has %s, which the fit never saw. Its levels are %s.",
        name, quoted(unseen, "\""), quoted(levels, "\"")
      )
    }
  }
  coded <- structure(codes, levels = levels, class = "factor")
  if (identical(coding$contrasts, "full")) {
    if (!is_sparse) attr(coded, "contrasts") <- structure(diag(length(levels)), dimnames = list(levels, levels))
  } else {
    context <- sprintf("The contrasts of `%s` could not be used", name)
    with_context("argument", context, stats::contrasts(coded) <- coding$contrasts)
  }
  coded
}

# The design's columns, in lm()'s order. A numeric variable that is a term by itself is used where
# it lies; only the other terms go through model.matrix().
code_columns <- function(blueprint, variables, hidden, rows) {
  terms <- blueprint$terms
  labels <- attr(terms, "term.labels")
  if (length(labels) == 0L) {
    return(list(x = new_columns(list(), rows), names = character()))
  }
  if (length(variables) < nrow(attr(terms, "factors"))) terms <- stats::delete.response(terms)
  for (name in names(blueprint$factors)) {
    variables[[name]] <- apply_coding(variables[[name]], blueprint$factors[[name]], name, isTRUE(blueprint$sparse))
  }
  if (isTRUE(blueprint$sparse)) {
    return(sparse_terms(terms, variables, blueprint$factors, rows))
  }
  variable <- match(labels, dimnames(attr(terms, "factors"))[[1L]])
  is_direct <- vapply(variables, function(v) is_number_storage(v) && is.null(dim(v)), NA)[variable]
  is_direct <- !is.na(is_direct) & is_direct
  blocks <- c(variables[variable[is_direct]], hidden)
  term_of <- c(which(is_direct), match(blueprint$runs$leader, names(variables)[variable]))
  names <- c(labels[is_direct], if (length(hidden) > 0L) backticked(names(hidden)))
  if (!all(is_direct)) {
    built <- build_terms(terms, which(!is_direct), variables, rows)
    blocks <- c(blocks, list(built))
    term_of <- c(term_of, c(NA, which(!is_direct))[attr(built, "assign") + 1L])
    names <- c(names, colnames(built))
  }
  select <- if (isFALSE(is.unsorted(term_of))) seq_along(term_of) else order(term_of, na.last = NA, method = "radix")
  list(x = new_columns(blocks, rows, select), names = names[select], term_of = unname(term_of[select]))
}

backticked <- function(names) {
  is_non_syntactic <- make.names(names) != names
  names[is_non_syntactic] <- vapply(names[is_non_syntactic], function(name) deparse(as.name(name), backtick = TRUE), "")
  names
}

# Some of a model's terms, each coded as it is in the whole.
keep_terms <- function(terms, chosen) {
  attr(terms, "factors") <- attr(terms, "factors")[, chosen, drop = FALSE]
  attr(terms, "term.labels") <- attr(terms, "term.labels")[chosen]
  attr(terms, "order") <- attr(terms, "order")[chosen]
  terms
}

build_terms <- function(terms, chosen, variables, rows) {
  terms <- keep_terms(terms, chosen)
  variables[!used_variables(terms)] <- list(integer(rows))
  frame <- new_frame(variables, .set_row_names(rows))
  attr(frame, "terms") <- terms
  built <- with_context("data", "The design could not be built", stats::model.matrix(terms, frame))
  dimnames(built) <- list(NULL, colnames(built))
  built
}
