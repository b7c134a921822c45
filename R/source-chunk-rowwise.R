# A chunk's terms must mean what they would on the whole data. Only calls known to work row by row
# are accepted; anything else that touches a column is refused by name.

rowwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "%%", "%/%", "<", ">", "<=", ">=", "==", "!=", "!", "&", "|", "I", "offset",
  "abs", "sign", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "atan", "tanh",
  "asinh", "floor", "ceiling", "round", "trunc", "pmin", "pmax", "ifelse", "is.na", "cbind", "as.numeric",
  "as.double", "as.integer", "plogis", "qlogis"
)
factor_functions <- c("factor", "as.factor", "ordered")

has_knots <- function(given) !is.null(given[["knots"]]) && !is.null(given[["Boundary.knots"]])
is_fixed <- function(constant) is.numeric(constant) || isFALSE(constant)

# Functions of `x` that are row-wise once these of their other arguments are given.
parameterised_functions <- list(
  `%in%` = function(given) TRUE,
  poly = function(given) isTRUE(given[["raw"]]) || !is.null(given[["coefs"]]),
  ns = has_knots,
  bs = has_knots,
  scale = function(given) is_fixed(given[["center"]]) && is_fixed(given[["scale"]]),
  cut = function(given) length(given[["breaks"]]) > 1L,
  factor = function(given) !is.null(given[["levels"]]) || all(names(given) %in% c("exclude", "ordered"))
)

function_name <- function(call) sub("^(base|stats|splines)::", "", deparse1(call[[1L]]))

# The arguments of a call to a parameterised function, each by its full name.
match_rowwise <- function(call) {
  definition <- switch(function_name(call),
    `%in%` = `%in%`, poly = stats::poly, ns = splines::ns, bs = splines::bs, scale = scale, cut = cut.default,
    factor
  )
  context <- sprintf("`%s` could not be evaluated", deparse1(call))
  as.list(with_context("data", context, match.call(definition, call, envir = emptyenv())))[-1L]
}

# A function of the user's own may have a familiar name.
is_masked <- function(call, env) {
  name <- deparse1(call[[1L]])
  definition <- get0(name, env, mode = "function")
  home <- if (typeof(definition) == "closure" && !isS4(definition)) environment(definition)
  !is.null(home) && !(isNamespace(home) && identical(definition, home[[name]]))
}

# `columns` is a chunk. A factor's codes differ between chunks, so it may only be compared.
check_rowwise <- function(term, columns, env) {
  uses_data <- function(expr) any(all.vars(expr) %in% names(columns))
  context <- sprintf("`%s` could not be evaluated", deparse1(term))
  value_of <- function(expr) with_context("data", context, suppressWarnings(eval(expr, columns, env)))
  is_rowwise <- function(expr, takes_factors) {
    if (!uses_data(expr)) {
      return(length(value_of(expr)) == 1L)
    }
    if (is.name(expr)) {
      return(takes_factors || !is.factor(columns[[as.character(expr)]]))
    }
    !is_masked(expr, env) &&
      if (function_name(expr) %in% rowwise_functions) is_elementwise(expr) else has_fixed_parameters(expr)
  }
  is_elementwise <- function(call) {
    name <- function_name(call)
    arguments <- as.list(call)[-1L]
    # ifelse() is as long as its test. The units of a difference of times depend on the smallest one.
    all(vapply(arguments, is_rowwise, NA, name %in% c("==", "!=", "is.na"))) && switch(name,
      ifelse = uses_data(match.call(ifelse, call)$test),
      `-` = !all(vapply(lapply(arguments, value_of), inherits, NA, "POSIXt")),
      TRUE
    )
  }
  has_fixed_parameters <- function(call) {
    name <- if (function_name(call) %in% factor_functions) "factor" else function_name(call)
    if (!name %in% names(parameterised_functions) || (name == "factor" && !identical(call, term))) {
      return(FALSE)
    }
    arguments <- match_rowwise(call)
    others <- arguments[rlang::names2(arguments) != "x"]
    !any(vapply(others, uses_data, NA)) && parameterised_functions[[name]](lapply(others, value_of)) &&
      is_rowwise(arguments[["x"]], name %in% c("%in%", "factor"))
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
