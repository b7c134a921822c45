#' The terms and the data of a model
#'
#' For a fit from a formula, these give what they give for [lm()]. The frame comes from the fit's own rows, so it is
#' right even if the data have since changed or gone.
#'
#' @param x,formula,object A result of [ridge_fit()] or [cv_ridge()].
#' @param ... Must be empty.
#' @return `terms()`: a terms object. `model.frame()`: a data frame with a column for each variable of the formula,
#'   and for any weights and offset. `model.matrix()`: the design, before it is standardised; a fit from `x` and `y` has
#'   this too.
#' @examples
#' fit <- ridge_fit(mpg ~ log(hp) + factor(cyl), mtcars, lambda = 1)
#' head(model.frame(fit))
#' head(model.matrix(fit))
#' @export
terms.ridge_path <- function(x, ...) {
  # Other packages pass the data, in case the formula has a dot.
  if (!identical(...names(), "data")) check_no_dots(...)
  formula <- formula.ridge_path(x)
  blueprint <- fit_of(x)$blueprint
  fitted <- blueprint$terms
  names <- variable_labels(fitted)
  special <- c(attr(fitted, "strata"), attr(fitted, "offset"))
  if (is.null(blueprint$runs) && all(used_variables(fitted) | seq_along(names) %in% c(1L, attr(fitted, "offset")))) {
    return(fitted)
  }
  # The fit's own terms leave out most of a long run of columns, and list variables that no term uses.
  labels <- attr(fitted, "term.labels")
  leaders <- match(backticked(as.character(blueprint$runs$leader)), labels)
  labels <- c(labels, backticked(as.character(blueprint$runs$hidden)))[order(c(seq_along(labels), leaders))]
  calls <- as.list(attr(fitted, "variables"))[-1L]
  labels <- c(labels, vapply(calls[special], deparse1, ""))
  whole <- with_context("unavailable", "R cannot list so many terms", stats::terms(
    stats::reformulate(labels %or% "1", formula[[2L]], attr(fitted, "intercept") == 1L, environment(fitted))
  ))
  known <- match(variable_labels(whole), names)
  known[known %in% attr(fitted, "strata")] <- NA
  predvars <- attr(whole, "variables")
  predvars[1L + which(!is.na(known))] <- as.list(attr(fitted, "predvars"))[1L + known[!is.na(known)]]
  structure(whole, predvars = predvars)
}

#' @rdname terms.ridge_path
#' @export
model.frame.ridge_path <- function(formula, ...) {
  check_no_dots(...)
  fit <- fit_of(formula)
  terms <- terms.ridge_path(fit)
  frame <- stored_columns(fit, c(variable_labels(terms), "(weights)", "(offset)"), "`model.frame()`")
  structure(frame, terms = terms, na.action = fit$na.action)
}

#' @rdname terms.ridge_path
#' @export
model.matrix.ridge_path <- function(object, ...) {
  check_no_dots(...)
  fit <- fit_of(object)
  data <- rows_of(fit, "`model.matrix()`")
  intercept <- fit$settings$intercept
  x <- if (is.null(data$x$sparse)) columns_as_matrix(data$x) else columns_as_sparse(data$x)
  if (intercept) x <- cbind(1, x)
  dimnames(x) <- list(data$row_names, c(if (intercept) "(Intercept)", data$names))
  attr(x, "assign") <- if (!is.null(fit$blueprint$term_of)) c(if (intercept) 0L, fit$blueprint$term_of)
  contrasts <- lapply(fit$blueprint$factors, `[[`, "contrasts")
  attr(x, "contrasts") <- if (length(contrasts) > 0L) contrasts
  x
}

# The columns of the data that the formula, any offset and any weights read, on the fit's rows.
source_frame <- function(fit, purpose) {
  terms <- terms.ridge_path(fit)
  stored_columns(fit, unique(c(all.vars(terms), fit$blueprint$offset_columns, all.vars(fit$call$weights))), purpose)
}

# Those of `names` that the fit holds; see other_variables().
stored_columns <- function(fit, names, purpose) {
  data <- rows_of(fit, purpose)
  if (is.null(data[["variables"]])) abort("unavailable", "%s needs a newer fit. Fit this model again.", purpose)
  columns <- c(data$variables, data$x$blocks)
  seen <- function(values) {
    if (is.factor(values) && any(tabulate(values, nlevels(values)) == 0L)) droplevels(values) else values
  }
  new_frame(lapply(columns[intersect(names, names(columns))], seen), data$row_names)
}
