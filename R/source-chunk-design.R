# Designs from data that are read in chunks. In place of rows they hold a summary for each fold.
#
# A plan is all that is needed to turn a chunk into summaries, here or on a Spark executor. Its `task`
# names the function that a pass runs on each chunk.

chunked_design <- function(formula, source, extras, na_action, args) {
  pass <- read_pass(source, new_plan(formula, source, extras, na_action, args))
  if (pass$plan$task == "list_labels" && pass$total$kept > 0) {
    plan <- assign_groups(add_levels(pass$plan, pass$total), pass$total$groups)
    pass <- read_pass(source, with_task(plan, "summarise_chunk"), pass$total$rows)
  }
  plan <- pass$plan
  total <- pass$total
  for (text in total$warnings) warn("%s", text)
  if (length(total$summaries) == 0L) refuse_empty(total)
  coded <- code_columns(plan$blueprint, plan$variables, list(), 1L)
  list(
    data = list(names = coded$names, y = plan$variables[[1L]]),
    blueprint = c(plan$blueprint, list(term_of = coded$term_of, formula = bare_formula(plan$blueprint$terms))),
    extras = plan$extras,
    summaries = total$summaries,
    summary = engine_merge(list(total$summaries), length(coded$names), plan$threads)[[1L]],
    weightless_folds = length(total$folds) - length(total$summaries),
    log_weights = total$log_weights,
    na.action = if (total$dropped > 0) structure(total$dropped, class = "ridge_dropped"),
    response = names(plan$variables)[1L],
    intercept = attr(plan$terms, "intercept") == 1L
  )
}

refuse_empty <- function(total) {
  if (isTRUE(total$kept > 0)) abort("argument", "`weights` must not all be zero.")
  if (!is.null(total$missing)) refuse_incomplete(total$missing)
  abort("data", "The data must have at least one row, but have none.")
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
  impossible <- c("`sparse = TRUE`" = args$sparse)
  if (!is.null(args$method)) {
    measure <- check_choice(args$type.measure, "type.measure", c("default", families$gaussian$measures))
    impossible <- c(
      impossible, "`keep = TRUE`" = check_flag(args$keep, "keep"),
      "`repeats`" = check_count(args$repeats, "repeats") > 1L,
      "`method = \"loo\"`" = chunked_method(args) == "loo", "`type.measure = \"mae\"`" = measure == "mae"
    )
  }
  if (any(impossible)) {
    abort(
      "needs_rows", "%s needs rows in memory. Data read in chunks have k-fold squared error, GCV and REML.",
      names(impossible)[impossible][1L]
    )
  }
}

chunked_method <- function(args) {
  if (is.null(args$method)) "none" else check_choice(args$method, "method", families$gaussian$methods)
}
