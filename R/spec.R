# The specification: the arguments of ridge_fit() or cv_ridge(), each checked once, before any row is read.
#
#   input       where the rows are and how they become columns; see input_spec()
#   family      see R/family.R
#   penalty     the penalties wanted, their scale and their factors; see penalty_spec()
#   validation  for cv_ridge(), how they are scored; see with_validation()
#   standardize, intercept, keeps_data, threads
#
# What depends on the data, such as an argument with a value for each row, is checked when the design is built.
new_spec <- function(input, family, penalty, standardize, intercept, model, threads) {
  spec <- list(
    standardize = check_flag(standardize, "standardize"),
    intercept = check_flag(intercept, "intercept"),
    keeps_data = check_flag(model, "model"),
    threads = if (!is.null(threads)) check_count(threads, "threads"),
    penalty = penalty,
    family = family,
    input = input
  )
  if (!is.null(input$source)) check_chunk_support(spec)
  spec
}

# The call as a fit keeps it, under the function's own name.
own_call <- function(call, name) {
  if (!is.call(call[[1L]]) || !identical(call[[1L]][[1L]], quote(`::`))) call[[1L]] <- as.name(name)
  strip_call(call)
}

# A list of those of `...` that are named in the user's call. The others are not evaluated.
given_in <- function(call, ...) {
  names <- ...names()
  values <- list()
  for (k in seq_along(names)[match(names, names(call), 0L) > 0L]) values[names[k]] <- list(...elt(k))
  values
}

# `inputs` are those of `x`, `y`, `formula` and `data` that were given. `extras` are quosures of the arguments with a
# value for each row. The result has `x` and `y`, or else `formula` and `data`, which its `call` then names so.
# `source` is the entry in R/source.R of data that are read in chunks, and NULL for data in memory.
input_spec <- function(call, inputs, extras, na_action, contrasts, sparse) {
  inputs <- with_context("argument", "An argument could not be evaluated", inputs)
  is_formula <- vapply(inputs, inherits, NA, "formula")
  input <- if (any(is_formula)) formula_input(call, inputs, is_formula) else matrix_input(call, inputs)
  # Rows in memory look up `na.action` only if they need it.
  if (!is.null(input$source)) na_action <- match_na_action(na_action)
  if (!is.null(contrasts)) check_contrasts(contrasts)
  c(input, list(extras = extras, na_action = na_action, contrasts = contrasts, sparse = check_flag(sparse, "sparse")))
}

formula_input <- function(call, inputs, is_formula) {
  if (sum(is_formula) > 1L || length(inputs) > 2L) {
    abort("argument", "Give one formula and its `data`, but %s were given.", quoted(names(inputs)))
  }
  formula <- inputs[is_formula][[1L]]
  if (length(formula) != 3L) abort("argument", "The formula must have a response, as in `y ~ x`.")
  data <- inputs[!is_formula][1L][[1L]]
  names(call)[match(names(inputs), names(call))] <- c("data", "formula")[1L + is_formula]
  list(call = call, formula = formula, data = data, source = find_source(data))
}

matrix_input <- function(call, inputs) {
  if ("formula" %in% names(inputs)) refuse("formula", "a formula", inputs$formula)
  if (identical(names(inputs), "y") && "kernel" %in% names(call)) inputs <- c(list(x = NULL), inputs)
  if (!identical(names(inputs), c("x", "y"))) abort("argument", "Give either `x` and `y`, or a formula and its `data`.")
  if (is_lazy(inputs$x)) {
    abort("argument", "Data that are read in chunks need a formula, as in `ridge_fit(y ~ ., data)`.")
  }
  c(list(call = call), inputs)
}

check_contrasts <- function(contrasts) {
  is_valid <- identical(contrasts, "full") || (is.list(contrasts) && !is.null(names(contrasts)))
  if (!is_valid) refuse("contrasts", "\"full\" or a list named by factors", contrasts)
}
