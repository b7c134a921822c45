# Designs from data that are read in chunks. In place of rows they hold a summary for each fold.
#
# A plan is all that is needed to turn a chunk into summaries, here or on a Spark executor.

draw_column <- "(draw)"

chunked_design <- function(formula, source, extras, na_action, args) {
  plan <- new_plan(formula, source, extras, na_action, args)
  first <- first_chunk(source, plan)
  plan$kinds <- vapply(first, column_kind, "")
  for (term in as.list(attr(plan$terms, "variables"))[-1L]) check_rowwise(term, first, environment(plan$terms))
  for (extra in plan$extras) check_rowwise(rlang::quo_get_expr(extra), first, rlang::quo_get_env(extra))
  variables <- prepare_chunk(plan, first)$variables
  response <- names(variables)[1L]
  read_numbers(variables[[1L]], response)
  attr(plan$terms, "predvars") <- prediction_calls(plan$terms, variables)
  plan$blueprint <- new_blueprint(
    plan$terms, with_all_levels(variables, first, source, plan), first, 1L, NULL, args$contrasts
  )
  coded <- code_columns(plan$blueprint, variables, list(), NROW(variables[[1L]]))

  plan$nfolds <- chunked_nfolds(args)
  plan$draws_folds <- plan$nfolds > 1L && !any(c("foldid", "groups") %in% names(extras))
  if (plan$nfolds > 1L && is.null(extras$foldid)) plan$seed <- draw_seed()
  predictors <- length(coded$names)
  total <- reduce_source(source, "summarise_chunk", plan, function(a, b) merge_totals(a, b, predictors, plan$threads))
  if (length(total$summaries) == 0L) abort("data", "The data must have a complete row of positive weight.")
  list(
    data = list(names = coded$names, y = variables[[1L]]),
    blueprint = c(plan$blueprint, list(term_of = coded$term_of, formula = bare_formula(plan$blueprint$terms))),
    extras = extras,
    summaries = total$summaries,
    summary = engine_merge(list(total$summaries), predictors, plan$threads)[[1L]],
    log_weights = total$log_weights,
    na.action = if (total$dropped > 0) structure(total$dropped, class = "ridge_dropped"),
    response = response,
    intercept = attr(plan$terms, "intercept") == 1L
  )
}

#' @export
naprint.ridge_dropped <- function(x, ...) {
  paste(counted(unclass(x), "observation"), "deleted due to missingness")
}

# Refuses, before any reading, what a summary cannot give.
check_chunked_request <- function(args) {
  family <- check_family(args$family)$name
  if (!is_least_squares(list(family = family))) {
    abort(
      "argument", "Data that are read in chunks can be fitted only as gaussian, not as %s. Collect them first.", family
    )
  }
  impossible <- c(
    "`sparse = TRUE`" = args$sparse, "`keep = TRUE`" = isTRUE(args$keep), "`repeats`" = isTRUE(args$repeats > 1),
    "`method = \"loo\"`" = identical(args$method, "loo"),
    "`type.measure = \"mae\"`" = identical(args$type.measure, "mae")
  )
  if (any(impossible)) {
    abort(
      "needs_rows", "%s needs rows in memory. Data read in chunks have k-fold squared error, GCV and REML.",
      names(impossible)[impossible][1L]
    )
  }
}

new_plan <- function(formula, source, extras, na_action, args) {
  if (length(source$names) == 0L) abort("data", "The data must have at least one row, but have none.")
  terms <- expand_formula(formula, stats::setNames(as.list(source$names), source$names), NULL)
  if (!args$intercept) attr(terms, "intercept") <- 0L
  environment(terms) <- lean_environment(attr(terms, "variables"), environment(terms), source$names)
  extras <- lapply(Filter(Negate(rlang::quo_is_null), extras), function(extra) {
    expr <- rlang::quo_squash(extra)
    rlang::new_quosure(expr, lean_environment(expr, rlang::quo_get_env(extra), source$names))
  })
  mentioned <- unlist(lapply(c(attr(terms, "variables"), extras), all.vars))
  columns <- source$names[source$names %in% mentioned]
  if (length(columns) == 0L) abort("data", "`data` has none of the formula's columns.")
  list(
    terms = terms, extras = extras, na_action = na_action, columns = columns, draws_folds = FALSE,
    threads = args$threads
  )
}

chunked_nfolds <- function(args) {
  if (is.null(args$method) || check_choice(args$method, "method", families$gaussian$methods) != "kfold") {
    return(1L)
  }
  if (all(c("foldid", "groups") %in% names(args$call))) abort("argument", "Give `foldid` or `groups`, not both.")
  check_count(args$nfolds, "nfolds", least = 2L, most = most_chunked_folds)
}

# The columns of the first chunk that has a complete row, and so shows their types.
first_chunk <- function(source, plan) {
  first <- NULL
  source$each(plan$columns, function(chunk) {
    check_columns_present(plan$columns, names(chunk), "data")
    columns <- frame_columns(chunk)[plan$columns]
    is_whole <- nrow(chunk) > 0L && !may_have_missing(columns, nrow(chunk), plan$threads)
    if (is_whole || any(stats::complete.cases(columns))) first <<- columns
    is.null(first)
  })
  first %||% abort("data", "The data must have a complete row, but have none.")
}

# The chunk's variables and other arguments, after `subset` and `na.action`.
prepare_chunk <- function(plan, chunk, ...) {
  check_columns_present(plan$columns, names(chunk), "data")
  chunk <- frame_columns(chunk)
  columns <- restore_kinds(chunk[plan$columns], plan$kinds, "a later chunk")
  rows <- NROW(columns[[1L]])
  extras <- evaluate_extras(plan$extras, columns, rows)
  extras$draw <- chunk[[draw_column]]
  parts <- list(variables = evaluate_variables(plan$terms, columns, rows), hidden = list(), extras = extras)
  keep_rows(parts, seq_len(rows), plan$na_action, plan$terms, plan$threads, may_empty = TRUE, ...)
}
