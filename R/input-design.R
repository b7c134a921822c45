# Every kind of input becomes one design:
#   data       x (see R/columns.R), names, row_names, y, weights, offset
#   blueprint  what prediction needs to build x again
#   extras     the other arguments with a value for each row, after dropping rows
#   na.action  the rows dropped
# Data that are read in chunks have summaries in place of rows; see R/design-chunks.R.

# `args` is the frame of ridge_fit() or cv_ridge().
new_design <- function(args) {
  extras <- list()
  by_row <- c("weights", "offset", "subset", "foldid", "groups")
  for (name in by_row[by_row %in% names(args$call)]) {
    extras[[name]] <- eval(as.call(c(rlang::enquo, as.name(name))), args)
  }
  inputs <- sort_inputs(args)
  design <- if (is.null(inputs$formula)) {
    matrix_design(inputs, extras, args)
  } else {
    formula_design(inputs$formula, inputs$data, extras, args)
  }
  data <- design$data
  if (identical(data$x$nrow, 0L)) abort("data", "The data must have at least one row, but have none.")
  if (length(data$names) == 0L) {
    abort("data", "The model must have at least one predictor column, but has none.")
  }
  if (is.null(design$summary)) {
    design$data$weights <- check_weights(design$extras$weights)
    design$log_weights <- sum_log_weights(design$data$weights)
  }
  design$call <- inputs$call
  design
}

# Tells formula from data, however they were passed, and names them so in the call.
sort_inputs <- function(args) {
  roles <- c("x", "y", "formula", "data")
  given <- roles[roles %in% names(args$call)]
  values <- with_context("argument", "An argument could not be evaluated", mget(given, args))
  is_formula <- vapply(values, inherits, NA, "formula")
  if (!any(is_formula)) {
    if ("formula" %in% given) refuse("formula", "a formula", values$formula)
    if (!identical(given, c("x", "y"))) {
      abort("argument", "Give either `x` and `y`, or a formula and its `data`.")
    }
    return(list(x = values$x, y = values$y, call = args$call))
  }
  if (sum(is_formula) > 1L || length(given) > 2L) {
    abort("argument", "Give one formula and its `data`, but %s were given.", quoted(given))
  }
  call <- args$call
  names(call)[match(given, names(call))] <- c("data", "formula")[1L + is_formula]
  list(formula = values[is_formula][[1L]], data = values[!is_formula][1L][[1L]], call = call)
}

# Arguments with a value for each row are looked up in `data` first.
evaluate_extras <- function(extras, data, rows) {
  values <- list()
  for (name in names(extras)) {
    context <- sprintf("`%s` could not be evaluated", name)
    value <- with_context("argument", context, rlang::eval_tidy(extras[[name]], data))
    if (is.null(value)) next
    if (!is.list(value)) value <- as_base_type(value)
    if (!is.atomic(value)) refuse(name, "a vector", value)
    if (name == "groups") value <- long_labels(value) %||% value
    values[[name]] <- if (name == "subset") value else check_length(value, name, rows)
  }
  values
}

check_weights <- function(weights) {
  if (is.null(weights)) {
    return(NULL)
  }
  if (NCOL(weights) > 1L) refuse("weights", "a vector", weights)
  weights <- check_numbers(weights, "weights", least = 0)
  if (max(weights) == 0) abort("argument", "`weights` must not all be zero.")
  weights
}

sum_log_weights <- function(weights) sum(log(as.double(weights[weights > 0])))

# Builds x, row names and any offset for new rows.
forge <- function(blueprint, newdata) {
  if (is.null(blueprint$terms)) forge_matrix(blueprint, newdata) else forge_frame(blueprint, newdata)
}
