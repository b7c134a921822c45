# Designs from a formula and its data.

formula_design <- function(formula, data, extras, args) {
  if (length(formula) != 3L) abort("argument", "The formula must have a response, as in `y ~ x`.")
  na_action <- args$na.action %||% getOption("na.action") %||% stats::na.fail
  na_action <- with_context("argument", "`na.action` must be a function", match.fun(na_action))
  frame_design(formula, as_frame(data, "data"), extras, na_action, args)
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

frame_design <- function(formula, data, extras, na_action, args) {
  columns <- if (!is.null(data)) frame_columns(data, detach = args$model)
  runs <- dot_runs(formula, columns)
  shown <- if (is.null(runs)) columns else columns[!names(columns) %in% runs$hidden]
  variables <- all.vars(formula)
  if ("." %in% variables && any(is_blank(names(columns)))) {
    abort("data", "Column %d of the data must have a name.", which(is_blank(names(columns)))[1L])
  }
  used <- if ("." %in% variables) names(columns) else intersect(variables, names(columns))
  check_columns_present(used, names(columns), "data")
  check_raw_columns(columns[intersect(used, names(shown))], formula)

  row_names <- if (is.data.frame(data)) .row_names_info(data, 0L)
  frame <- evaluate_frame(formula, shown, row_names)
  terms <- attr(frame, "terms")
  if (!args$intercept) attr(terms, "intercept") <- 0L
  rows <- nrow(frame)
  extras <- evaluate_extras(extras, columns, rows)
  kept <- keep_rows(frame, columns[runs$hidden], extras, na_action, terms)

  blueprint <- new_blueprint(terms, kept$variables, columns, rows, runs, args$contrasts)
  blueprint$formula <- if (is.null(runs)) formula(blueprint$terms) else formula
  environment(blueprint$formula) <- environment(blueprint$terms)
  coded <- code_columns(blueprint, kept$variables, kept$hidden, length(kept$row_names))
  offset <- add_offsets(c(kept$variables[attr(terms, "offset")], kept$extras["offset"]))
  has_response <- attr(terms, "response") == 1L
  list(
    data = list(
      x = coded$x, names = coded$names, row_names = kept$row_names,
      y = if (has_response) kept$variables[[1L]], offset = check_offset(offset)
    ),
    blueprint = c(blueprint, list(term_of = coded$term_of)),
    extras = kept$extras,
    na.action = kept$na.action,
    response = if (has_response) names(kept$variables)[1L],
    intercept = attr(terms, "intercept") == 1L
  )
}

evaluate_frame <- function(formula, columns, row_names) {
  data <- if (is.null(row_names)) columns else new_frame(columns, row_names)
  with_context(
    "data", "The formula could not be evaluated",
    stats::model.frame.default(formula, data, na.action = NULL)
  )
}

add_offsets <- function(offsets) {
  offsets <- offsets[lengths(offsets) > 0L]
  for (offset in offsets) if (!is.numeric(offset)) refuse("offset", "numeric", offset)
  Reduce(`+`, offsets)
}

# terms() needs time and memory quadratic in the number of variables. So where `.` brings in very
# many, each run of plain numeric columns is shown to it as the run's first column alone.
dot_runs <- function(formula, columns) {
  if (length(columns) <= 200L || !is_added_dot(formula[[length(formula)]])) {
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

# Applies `subset` and `na.action` to everything with a value for each row, in step. Where neither
# drops a row, nothing is copied.
keep_rows <- function(frame, hidden, extras, na_action, terms) {
  subset <- extras$subset
  extras$subset <- NULL
  variables <- frame_columns(frame)
  is_used <- used_variables(terms) | seq_along(variables) == attr(terms, "response")
  variables[is_used] <- blank_as_missing(variables[is_used])
  parts <- list(variables = variables, hidden = hidden, extras = extras)
  row_names <- attr(frame, "row.names")
  if (is.null(subset) && !anyNA(parts, recursive = TRUE)) {
    return(c(parts, list(row_names = row_names)))
  }
  extra_names <- sprintf("(%s)", names(extras))
  whole <- new_frame(c(parts$variables, hidden, stats::setNames(extras, extra_names)), row_names)
  if (!is.null(subset)) whole <- whole[check_subset(subset, row_names), , drop = FALSE]
  kept <- with_context("data", missing_context(whole), na_action(whole))
  if (nrow(kept) == 0L && nrow(whole) > 0L) abort("data", "No row is complete. %s.", missing_context(whole))
  columns <- frame_columns(kept)
  part_of <- rep(seq_along(parts), lengths(parts))
  for (k in seq_along(parts)) parts[[k]] <- stats::setNames(columns[part_of == k], names(parts[[k]]))
  c(parts, list(row_names = attr(kept, "row.names"), na.action = attr(kept, "na.action")))
}

missing_context <- function(frame) {
  counts <- vapply(frame, function(values) sum(is.na(values)), 0)
  worst <- which.max(counts)
  sprintf("Column `%s` has %s", names(frame)[worst], counted(counts[worst], "missing value"))
}

check_subset <- function(subset, row_names) {
  rows <- length(row_names)
  if (is.logical(subset)) {
    return(which(check_length(subset, "subset", rows)))
  }
  chosen <- if (is.character(subset)) {
    match(subset, row_names)
  } else if (is.numeric(subset)) {
    with_context("argument", "`subset` must index the rows", seq_len(rows)[subset])
  }
  if (is.null(chosen) || anyNA(chosen)) refuse("subset", "logical, or existing rows", subset)
  chosen
}

forge_frame <- function(blueprint, newdata) {
  newdata <- as_frame(newdata, "newdata")
  kinds <- blueprint$kinds
  check_columns_present(names(kinds), names(newdata))
  columns <- restore_kinds(frame_columns(newdata)[names(kinds)], kinds)
  is_hidden <- names(columns) %in% blueprint$runs$hidden
  row_names <- if (is.data.frame(newdata)) .row_names_info(newdata, 0L)
  frame <- evaluate_frame(stats::delete.response(blueprint$terms), columns[!is_hidden], row_names)
  variables <- blank_as_missing(frame_columns(frame))
  list(
    x = code_columns(blueprint, variables, columns[is_hidden], nrow(frame))$x,
    row_names = attr(frame, "row.names"),
    offset = add_offsets(variables[attr(blueprint$terms, "offset") - attr(blueprint$terms, "response")])
  )
}
