# Designs from a formula and its data.

formula_design <- function(spec) {
  input <- spec$input
  if (is.null(input$source)) {
    data <- as_frame(input$data, "data")
    design <- frame_design(input$formula, data, input$extras, input$na_action, spec)
    columns <- names(data)
  } else {
    source <- input$source$open(input$data)
    design <- chunked_design(source, spec)
    columns <- source$names
  }
  if (!is.null(design$extras$offset)) {
    rows <- design$summary$count %||% design$data$x$nrow
    design$blueprint <- c(design$blueprint, offset_blueprint(input$extras$offset, columns, rows))
  }
  design
}

as_frame <- function(data, name) {
  if (is.null(data) || is.data.frame(data)) {
    return(data)
  }
  if (is.matrix(data)) {
    return(as.data.frame(data))
  }
  if (!is.list(data) || is.null(names(data))) refuse(name, "a data frame", data)
  # Like lm(), take a list whose other elements are constants of the formula.
  data
}

frame_design <- function(formula, data, extras, na_action, spec) {
  columns <- if (!is.null(data)) frame_columns(data, detach = spec$keeps_data)
  runs <- if (!spec$input$sparse) dot_runs(formula, columns)
  terms <- expand_formula(formula, columns, runs)
  if (!spec$intercept) attr(terms, "intercept") <- 0L
  terms <- spec$family$prepare_terms(terms)
  variables <- evaluate_variables(terms, columns, if (is.data.frame(data)) .row_names_info(data, 2L))
  is_used <- used_variables(terms)
  spec$family$check_variables(variables[is_used])
  attr(terms, "predvars") <- prediction_calls(terms, variables)
  check_text_variables(terms, variables, is_used)
  row_names <- variable_row_names(data, variables)
  calls <- list(extras$offset, extras$weights)
  extras <- evaluate_extras(extras, columns, length(row_names))
  kept <- keep_rows(
    list(variables = variables, hidden = columns[runs$hidden], extras = extras), row_names, na_action, terms,
    spec$threads
  )

  blueprint <- new_blueprint(terms, kept$variables, columns, length(row_names), runs, spec$input$contrasts)
  blueprint$formula <- bare_formula(if (is.null(runs)) terms else formula, environment(blueprint$terms))
  blueprint$sparse <- spec$input$sparse
  if (length(attr(terms, "strata")) > 0L) {
    strata <- rlang::new_quosure(attr(terms, "variables")[c(1L, 1L + attr(terms, "strata"))], environment(terms))
    blueprint$strata <- row_expression(strata, names(columns), length(row_names))
  }
  coded <- code_columns(blueprint, kept$variables, kept$hidden, length(kept$row_names))
  offset <- add_offsets(c(kept$variables[attr(terms, "offset")], kept$extras["offset"]))
  has_response <- attr(terms, "response") == 1L
  list(
    data = list(
      x = coded$x, names = coded$names, row_names = kept$row_names,
      y = if (has_response) kept$variables[[1L]], offset = check_offset(offset),
      variables = if (spec$keeps_data) other_variables(terms, kept, coded$x, columns, calls, length(row_names))
    ),
    blueprint = c(blueprint, list(term_of = coded$term_of)),
    extras = kept$extras,
    strata = kept$variables[attr(terms, "strata")],
    na.action = kept$na.action,
    given = list(
      rows = length(row_names), names = given_row_names(row_names, if (has_response) variables[[1L]]),
      kept = kept$positions, columns = columns
    ),
    response = if (has_response) names(kept$variables)[1L],
    intercept = attr(terms, "intercept") == 1L
  )
}

bare_formula <- function(formula, env = environment(formula)) {
  force(env)
  attributes(formula) <- list(class = "formula", .Environment = env)
  formula
}

expand_formula <- function(formula, columns, runs) {
  names <- names(columns)
  mentioned <- all.vars(formula)
  has_dot <- "." %in% mentioned
  if (has_dot && any(is_blank(names))) {
    abort("data", "Column %d of the data must have a name.", which(is_blank(names))[1L])
  }
  if (anyDuplicated(names)) check_columns_present(names[has_dot | names %in% mentioned], names, "data")
  shown <- if (has_dot) new_frame(columns[!names %in% runs$hidden], integer())
  with_context("data", "The formula could not be read", stats::terms.formula(formula, data = shown))
}

# What model.frame() gives, as a plain list, without its copies or its cost for each variable.
evaluate_variables <- function(terms, columns, rows) {
  calls <- attr(terms, "predvars") %||% attr(terms, "variables")
  variables <- with_context(
    "data", "The formula could not be evaluated", eval(with_long_labels(calls, columns), columns, environment(terms))
  )
  names(variables) <- variable_labels(terms)
  variables <- frame_columns(variables)
  # Rows may be dropped, which glmnet's stratifySurv() would not follow.
  if (length(variables) > 0L && !is.null(attr(variables[[1L]], "strata"))) {
    abort("argument", "In a formula, give strata as a term: `+ strata(group)`.")
  }
  # Variables from outside the data may have their own length, as long as they agree.
  rows <- if (length(variables) > 0L && !any(all.vars(calls) %in% names(columns))) NULL else rows
  for (k in seq_along(variables)) {
    values <- variables[[k]]
    if (!is.atomic(values) || is.null(values)) {
      abort("data", "`%s` must be a vector or a matrix, not %s.", names(variables)[k], describe(values))
    }
    size <- if (is.null(dim(values))) length(values) else nrow(values)
    if (is.null(rows)) rows <- size
    if (size != rows) {
      abort(
        "data", "`%s` must have one value for each of the %s, not %d.", names(variables)[k], counted(rows, "row"), size
      )
    }
  }
  variables
}

variable_labels <- function(terms) {
  label <- function(call) if (is.name(call)) as.character(call) else deparse1(call, backtick = TRUE)
  vapply(as.list(attr(terms, "variables"))[-1L], label, "")
}

# poly(), ns() and scale() must use the training data's knots and centres on new data.
prediction_calls <- function(terms, variables) {
  calls <- attr(terms, "variables")
  for (k in seq_along(variables)) {
    if (is.call(calls[[k + 1L]])) calls[[k + 1L]] <- stats::makepredictcall(variables[[k]], calls[[k + 1L]])
  }
  calls
}

variable_row_names <- function(data, variables) {
  rows <- if (length(variables) > 0L) NROW(variables[[1L]]) else NROW(data)
  if (is.data.frame(data) && .row_names_info(data, 2L) == rows) attr(data, "row.names") else seq_len(rows)
}

# terms() needs time and memory quadratic in the number of variables, which is negligible up to so many.
max_expanded_columns <- 200L

# Where `.` brings in more, terms() is shown only the first column of each run of consecutive numeric columns. The
# result names the other, `hidden` columns, and for each its `leader`: the first column of its run.
dot_runs <- function(formula, columns) {
  if (length(columns) <= max_expanded_columns || !is_added_dot(formula[[length(formula)]])) {
    return(NULL)
  }
  plain <- vapply(columns, function(values) is.numeric(values) && is.null(dim(values)), NA)
  plain <- plain & !names(columns) %in% all.vars(formula)
  follows <- plain & c(FALSE, plain[-length(plain)])
  leaders <- names(columns)[cummax(seq_along(plain) * !follows)]
  list(hidden = names(columns)[follows], leader = leaders[follows])
}

# Whether `.` occurs, and only as a term added on its own.
is_added_dot <- function(rhs) {
  found <- FALSE
  while (rlang::is_call(rhs, c("+", "-"), n = 2L)) {
    is_added <- identical(rhs[[3L]], quote(.)) && identical(rhs[[1L]], quote(`+`))
    if (!is_added && "." %in% all.vars(rhs[[3L]])) {
      return(FALSE)
    }
    found <- found || is_added
    rhs <- rhs[[2L]]
  }
  identical(rhs, quote(.)) || (found && !"." %in% all.vars(rhs))
}
