# A pipeline is all that is needed to turn a chunk into summaries, here or on a Spark executor. Its `task` names the
# function that a pass runs on each chunk.

new_pipeline <- function(source, spec) {
  input <- spec$input
  if (length(source$names) == 0L) refuse_empty(list())
  terms <- expand_formula(input$formula, stats::setNames(as.list(source$names), source$names), NULL)
  if (!spec$intercept) attr(terms, "intercept") <- 0L
  environment(terms) <- minimal_environment(attr(terms, "variables"), environment(terms), source$names)
  extras <- lapply(Filter(\(extra) !is_null_argument(extra, source$names), input$extras), function(extra) {
    expr <- rlang::quo_squash(extra)
    rlang::new_quosure(expr, minimal_environment(expr, rlang::quo_get_env(extra), source$names))
  })
  expressions <- c(as.list(attr(terms, "variables"))[-1L], lapply(extras, rlang::quo_get_expr))
  columns_of <- function(expressions) source$names[source$names %in% unlist(lapply(expressions, all.vars))]
  if (length(columns_of(expressions)) == 0L) abort("data", "`data` has none of the formula's columns.")
  validation <- spec$validation
  split <- if (identical(validation$method, "kfold")) split_name(validation, extras)
  pipeline <- list(
    terms = terms, extras = extras, na_action = input$na_action, contrasts = input$contrasts,
    columns = columns_of(expressions), computed = columns_of(Filter(is.call, expressions)),
    nfolds = if (is.null(split)) 1L else validation$nfolds, gap = validation$gap, split = split,
    family = c(list(family = spec$family$name), spec$family$parameters),
    is_least_squares = spec$family$is_least_squares, draws_folds = FALSE, threads = spec$threads,
    task = "count_unusable"
  )
  open <- if (!is.null(split)) split_of(split)$open
  if (is.null(open)) pipeline else open(pipeline, source, validation)
}

# A caller's own `weights = NULL` may be passed on by name.
is_null_argument <- function(extra, columns) {
  !any(all.vars(extra) %in% columns) &&
    is.null(with_context("argument", "An argument could not be evaluated", rlang::eval_tidy(extra)))
}

# Adds what a chunk shows of the columns and variables. A chunk with no usable row may not show their types.
complete_pipeline <- function(pipeline, chunk, is_sample = FALSE) {
  columns <- chunk_columns(pipeline, chunk)
  terms <- pipeline$terms
  for (term in as.list(attr(terms, "variables"))[-1L]) check_rowwise(term, columns, environment(terms))
  for (extra in pipeline$extras) check_rowwise(rlang::quo_get_expr(extra), columns, rlang::quo_get_env(extra))
  # No other chunk follows a sample, so all its rows count.
  probe <- if (is_sample) replace(pipeline, c("extras", "na_action"), list(list(), stats::na.pass)) else pipeline
  kept <- suppressWarnings(prepare_chunk(probe, chunk))
  if (length(kept$row_names) == 0L) {
    return(pipeline)
  }
  check_chunk_response(pipeline, kept$variables[[1L]], names(kept$variables)[1L])
  pipeline$kinds <- vapply(columns, column_kind, "")
  pipeline$predvars <- prediction_calls(terms, suppressWarnings(chunk_variables(terms, columns)))
  first_row <- function(values) frame_columns(new_frame(values, .set_row_names(NROW(values[[1L]])))[1L, , drop = FALSE])
  pipeline$example <- first_row(columns)
  pipeline$variables <- first_row(kept$variables)
  is_read <- used_variables(terms) | seq_along(pipeline$variables) == 1L
  pipeline$categorical <- which(vapply(pipeline$variables, column_kind, "") == "categorical" & is_read)
  lists_labels <- length(pipeline$categorical) > 0L || !is.null(split_listing(pipeline))
  with_task(pipeline, if (lists_labels) "list_labels" else "summarise_chunk")
}

with_task <- function(pipeline, task) {
  pipeline$task <- task
  if (task == "summarise_chunk") {
    terms <- structure(pipeline$terms, predvars = pipeline$predvars)
    variables <- replace(pipeline$variables, pipeline$categorical, pipeline$factors)
    pipeline$blueprint <- new_blueprint(terms, variables, pipeline$example, 1L, NULL, pipeline$contrasts)
    pipeline$predictors <- length(code_columns(pipeline$blueprint, pipeline$variables, list(), 1L)$names)
    if (pipeline$predictors == 0L) refuse_no_predictors()
    if (!pipeline$is_least_squares) check_chunked_predictors(pipeline$predictors)
    pipeline$draws_folds <- identical(pipeline$split, "random")
    # One seed gives every pass the same folds.
    if (pipeline$draws_folds) pipeline$seed <- draw_seed()
  }
  pipeline
}

# The task until a chunk has a usable row.
count_unusable <- function(pipeline, chunk, before) row_counts(prepare_chunk(pipeline, chunk))

row_counts <- function(kept) {
  list(kept = as.double(length(kept$row_names)), dropped = as.double(length(kept$na.action)), missing = kept$missing)
}

# The chunk's columns, with the types that they have in the whole data.
chunk_columns <- function(pipeline, chunk) {
  columns <- frame_columns(.subset(chunk, pipeline$columns))
  for (name in pipeline$doubles) {
    if (rlang::is_bare_integer(columns[[name]])) storage.mode(columns[[name]]) <- "double"
  }
  # A column with no values says nothing of its type.
  kinds <- vapply(columns, column_kind, "")
  for (k in which(if (is.null(pipeline$kinds)) kinds == "logical" else kinds != pipeline$kinds)) {
    if (all(is.na(columns[[k]]))) columns[[k]] <- rep(if (is.null(pipeline$kinds)) NA_real_ else NA, nrow(chunk))
  }
  restore_kinds(columns, pipeline$kinds, "a later chunk")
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
prepare_chunk <- function(pipeline, chunk, ...) {
  columns <- chunk_columns(pipeline, chunk)
  extras <- evaluate_extras(pipeline$extras, columns, nrow(chunk))
  if (!is.null(extras$subset) && !is.logical(extras$subset)) {
    abort("argument", "`subset` must be logical for data that are read in chunks, not %s.", typeof(extras$subset))
  }
  extras$id <- .subset2(chunk, id_column)
  parts <- list(variables = chunk_variables(pipeline$terms, columns), hidden = list(), extras = extras)
  kept <- keep_rows(
    parts, seq_len(nrow(chunk)), pipeline$na_action, pipeline$terms, pipeline$threads, allows_empty = TRUE, ...
  )
  c(kept, list(columns = columns))
}
