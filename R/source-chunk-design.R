# Designs from data that are read in chunks. In place of rows they hold a summary for each fold.

chunked_design <- function(source, spec) {
  pass <- read_pass(source, new_pipeline(source, spec))
  if (pass$pipeline$task == "list_labels" && pass$total$kept > 0) {
    pipeline <- add_levels(pass$pipeline, pass$total)
    listing <- split_listing(pipeline)
    if (!is.null(listing)) pipeline <- listing$assign(pipeline, pass$total$listed)
    pass <- read_pass(source, with_task(pipeline, "summarise_chunk"), pass$total$rows)
  }
  pipeline <- pass$pipeline
  total <- pass$total
  for (text in total$warnings) warn("%s", text)
  if (length(total$summaries) == 0L) refuse_empty(total)
  coded <- code_columns(pipeline$blueprint, pipeline$variables, list(), 1L)
  design <- list(
    data = list(names = coded$names, y = pipeline$variables[[1L]]),
    blueprint = c(pipeline$blueprint, list(term_of = coded$term_of, formula = bare_formula(pipeline$blueprint$terms))),
    extras = pipeline$extras,
    resampling = chunk_resampling(pipeline, total, spec$validation),
    summary = engine_merge(list(total$summaries), length(coded$names), pipeline$threads)[[1L]],
    weightless_folds = length(total$folds) - length(total$summaries),
    log_weights = total$log_weights,
    na.action = if (total$dropped > 0) structure(total$dropped, class = "ridge_dropped"),
    response = names(pipeline$variables)[1L],
    intercept = attr(pipeline$terms, "intercept") == 1L
  )
  if (pipeline$is_least_squares) {
    return(design)
  }
  check_chunked_folds(length(total$summaries))
  with_likelihood_source(design, source, pipeline, total, spec$validation$measure)
}

refuse_empty <- function(total) {
  if (isTRUE(total$kept > 0)) abort("argument", "`weights` must not all be zero.")
  if (!is.null(total$missing)) refuse_incomplete(total$missing)
  refuse_no_rows()
}

#' @export
naprint.ridge_dropped <- function(x, ...) {
  paste(counted(unclass(x), "observation"), "deleted due to missingness")
}
