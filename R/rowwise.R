# A chunk's terms must mean what they would on the whole data. Only calls known to work row by row
# are let through; anything else that touches a column is refused by name.

rowwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "%%", "%/%", "<", ">", "<=", ">=", "==", "!=", "!", "&", "|", "I", "offset",
  "abs", "sign", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "atan", "tanh",
  "asinh", "floor", "ceiling", "round", "trunc", "pmin", "pmax", "ifelse", "is.na", "cbind", "as.numeric",
  "as.double", "as.integer", "plogis", "qlogis"
)
factor_functions <- c("factor", "as.factor", "ordered")

# Functions of their first argument that are row-wise once these arguments are given.
pinned_functions <- list(
  `%in%` = function(arguments) TRUE,
  poly = function(arguments) isTRUE(arguments$raw) || !is.null(arguments$coefs),
  ns = function(arguments) !is.null(arguments$knots) && !is.null(arguments$Boundary.knots),
  bs = function(arguments) !is.null(arguments$knots) && !is.null(arguments$Boundary.knots),
  scale = function(arguments) is.numeric(arguments$center) && is.numeric(arguments$scale),
  cut = function(arguments) length(arguments$breaks %||% arguments[[1L]]) > 1L
)

# `columns` is a chunk. A factor's codes differ between chunks, so it may only be compared.
check_rowwise <- function(term, columns, env) {
  uses_data <- function(expr) any(all.vars(expr) %in% names(columns))
  context <- sprintf("`%s` could not be evaluated", deparse1(term))
  value_of <- function(expr) with_context("data", context, eval(expr, env))
  is_rowwise <- function(expr, takes_factors) {
    if (!uses_data(expr)) {
      return(length(value_of(expr)) == 1L)
    }
    if (is.name(expr)) {
      return(takes_factors || !is.factor(columns[[as.character(expr)]]))
    }
    name <- sub("^(base|stats|splines)::", "", deparse1(expr[[1L]]))
    arguments <- as.list(expr)[-1L]
    if (name %in% rowwise_functions) {
      return(all(vapply(arguments, is_rowwise, NA, name %in% c("==", "!=", "is.na"))))
    }
    if (any(vapply(arguments[-1L], uses_data, NA))) {
      return(FALSE)
    }
    constants <- lapply(arguments[-1L], value_of)
    is_pinned <- if (name %in% factor_functions) {
      identical(expr, term) && (length(constants) == 0L || !is.null(constants$levels))
    } else {
      name %in% names(pinned_functions) && pinned_functions[[name]](constants)
    }
    is_pinned && is_rowwise(arguments[[1L]], name %in% c("%in%", factor_functions))
  }
  if (!uses_data(term)) {
    abort("argument", "`%s` must come from the columns of `data`, which is read in chunks.", deparse1(term))
  }
  if (!is_rowwise(term, TRUE)) {
    abort(
      "argument", paste(
        "`%s` may depend on the whole data, which are read in chunks. Add it to the data as a column, or",
        "give what it would estimate, such as `levels`, `breaks`, `center` and `scale`, or all its knots."
      ),
      deparse1(term)
    )
  }
}
