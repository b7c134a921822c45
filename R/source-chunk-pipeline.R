# The plan of a chunked design, and how it turns a chunk into the formula's variables.

new_plan <- function(formula, source, extras, na_action, args) {
  if (length(source$names) == 0L) refuse_empty(list())
  terms <- expand_formula(formula, stats::setNames(as.list(source$names), source$names), NULL)
  if (!args$intercept) attr(terms, "intercept") <- 0L
  environment(terms) <- lean_environment(attr(terms, "variables"), environment(terms), source$names)
  extras <- lapply(Filter(\(extra) !is_null_argument(extra, source$names), extras), function(extra) {
    expr <- rlang::quo_squash(extra)
    rlang::new_quosure(expr, lean_environment(expr, rlang::quo_get_env(extra), source$names))
  })
  expressions <- c(as.list(attr(terms, "variables"))[-1L], lapply(extras, rlang::quo_get_expr))
  columns_of <- function(expressions) source$names[source$names %in% unlist(lapply(expressions, all.vars))]
  if (length(columns_of(expressions)) == 0L) abort("data", "`data` has none of the formula's columns.")
  list(
    terms = terms, extras = extras, na_action = check_rowwise_action(na_action), contrasts = args$contrasts,
    columns = columns_of(expressions), computed = columns_of(Filter(is.call, expressions)),
    nfolds = chunked_nfolds(args, extras), draws_folds = FALSE, threads = args$threads, task = "count_unusable"
  )
}

# A caller's own `weights = NULL` may be passed on by name.
is_null_argument <- function(extra, columns) {
  !any(all.vars(extra) %in% columns) &&
    is.null(with_context("argument", "An argument could not be evaluated", rlang::eval_tidy(extra)))
}

# Adds what a chunk shows of the columns and variables. A chunk with no usable row may not show their types.
complete_plan <- function(plan, chunk, is_sample = FALSE) {
  columns <- chunk_columns(plan, chunk)
  for (term in as.list(attr(plan$terms, "variables"))[-1L]) check_rowwise(term, columns, environment(plan$terms))
  for (extra in plan$extras) check_rowwise(rlang::quo_get_expr(extra), columns, rlang::quo_get_env(extra))
  # No other chunk follows a sample, so all its rows count.
  probe <- if (is_sample) replace(plan, c("extras", "na_action"), list(list(), stats::na.pass)) else plan
  kept <- suppressWarnings(prepare_chunk(probe, chunk))
  if (length(kept$row_names) == 0L) {
    return(plan)
  }
  read_numbers(kept$variables[[1L]], names(kept$variables)[1L])
  plan$kinds <- vapply(columns, column_kind, "")
  plan$predvars <- prediction_calls(plan$terms, suppressWarnings(chunk_variables(plan$terms, columns)))
  first_row <- function(values) frame_columns(new_frame(values, .set_row_names(NROW(values[[1L]])))[1L, , drop = FALSE])
  plan$example <- first_row(columns)
  plan$variables <- first_row(kept$variables)
  plan$categorical <- which(vapply(plan$variables, column_kind, "") == "categorical" & used_variables(plan$terms))
  lists_labels <- length(plan$categorical) > 0L || (plan$nfolds > 1L && !is.null(plan$extras$groups))
  with_task(plan, if (lists_labels) "list_labels" else "summarise_chunk")
}

with_task <- function(plan, task) {
  plan$task <- task
  if (task == "summarise_chunk") {
    terms <- structure(plan$terms, predvars = plan$predvars)
    variables <- replace(plan$variables, plan$categorical, plan$factors)
    plan$blueprint <- new_blueprint(terms, variables, plan$example, 1L, NULL, plan$contrasts)
    plan$predictors <- length(code_columns(plan$blueprint, plan$variables, list(), 1L)$names)
    if (plan$predictors == 0L) abort("data", "The model must have at least one predictor column, but has none.")
    plan$draws_folds <- plan$nfolds > 1L && !any(c("foldid", "groups") %in% names(plan$extras))
  }
  plan
}

# The task until a chunk has a usable row.
count_unusable <- function(plan, chunk, before) row_counts(prepare_chunk(plan, chunk))

row_counts <- function(kept) {
  list(kept = as.double(length(kept$row_names)), dropped = as.double(length(kept$na.action)), missing = kept$missing)
}

# The chunk's columns, with the types that they have in the whole data.
chunk_columns <- function(plan, chunk) {
  columns <- frame_columns(.subset(chunk, plan$columns))
  for (name in plan$doubles) {
    if (rlang::is_bare_integer(columns[[name]])) storage.mode(columns[[name]]) <- "double"
  }
  # A column with no values says nothing of its type.
  kinds <- vapply(columns, column_kind, "")
  for (k in which(if (is.null(plan$kinds)) kinds == "logical" else kinds != plan$kinds)) {
    if (all(is.na(columns[[k]]))) columns[[k]] <- rep(if (is.null(plan$kinds)) NA_real_ else NA, nrow(chunk))
  }
  restore_kinds(columns, plan$kinds, "a later chunk")
}

# ns() and bs() fail on nothing but missing values, so there a spline is its own argument.
chunk_variables <- function(terms, columns) {
  calls <- attr(terms, "variables")
  for (k in which(vapply(as.list(calls), \(call) is.call(call) && function_name(call) %in% c("ns", "bs"), NA))) {
    values <- match_rowwise(calls[[k]])$x
    if (all(is.na(eval(values, columns, environment(terms))))) calls[[k]] <- values
  }
  evaluate_variables(structure(terms, predvars = calls), columns, NROW(columns[[1L]]))
}

# The chunk's variables and other arguments, after `subset` and `na.action`; and its `columns`, before.
prepare_chunk <- function(plan, chunk, ...) {
  columns <- chunk_columns(plan, chunk)
  extras <- evaluate_extras(plan$extras, columns, nrow(chunk))
  if (!is.null(extras$subset) && !is.logical(extras$subset)) {
    abort("argument", "`subset` must be logical for data that are read in chunks, not %s.", typeof(extras$subset))
  }
  extras$id <- .subset2(chunk, id_column)
  parts <- list(variables = chunk_variables(plan$terms, columns), hidden = list(), extras = extras)
  kept <- keep_rows(parts, seq_len(nrow(chunk)), plan$na_action, plan$terms, plan$threads, may_empty = TRUE, ...)
  c(kept, list(columns = columns))
}
