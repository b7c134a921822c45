# Every kind of input becomes one design:
#   data       x (see R/input-columns.R), names, row_names, y, weights, offset, and what the family's reader adds
#   family     the specification's, or its multivariate form
#   blueprint  what prediction needs to build x again
#   extras     the other arguments with a value for each row, after dropping rows
#   na.action  the rows dropped
#   given      the number of `rows` before any was dropped, their `names`, the positions of those `kept` if any was, and
#              the `columns` of any data frame
# Data that are read in chunks have summaries in place of rows; see R/source-chunk-design.R. A likelihood also has a
# `source`, and the `levels` of any classes; see R/source-chunk-likelihood.R.
new_design <- function(spec) {
  design <- if (is.null(spec$input$formula)) matrix_design(spec) else formula_design(spec)
  if (identical(design$data$x$nrow, 0L)) refuse_no_rows()
  if (length(design$data$names) + length(spec$penalty$structure$kernels) == 0L) refuse_no_predictors()
  if (is.null(design$summary)) {
    design$data$weights <- check_weights(design$extras$weights)
    design$log_weights <- sum_log_weights(design$data$weights)
  }
  design$family <- family_for_response(spec$family, design$data$y)
  design$data <- read_response(design)
  if (!is.null(design$levels)) design$data$levels <- design$levels
  design
}

refuse_no_rows <- function() abort("data", "The data must have at least one row, but have none.")

refuse_no_predictors <- function() abort("data", "The model must have at least one predictor column, but has none.")

# Arguments with a value for each row are looked up in `data` first.
evaluate_extras <- function(extras, data, rows) {
  values <- list()
  for (name in names(extras)) {
    context <- sprintf("`%s` could not be evaluated", name)
    value <- with_context("argument", context, rlang::eval_tidy(extras[[name]], data))
    if (is.null(value)) next
    if (name == "time") value <- time_numbers(value)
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

sum_log_weights <- function(weights) if (is.null(weights)) 0 else sum(log(as.double(weights[weights > 0])))
