# The rows of `newdata`, as held out; see R/assess.R.

test_rows <- function(fit, lambda, newdata, given) {
  source <- find_source(newdata)
  held_out <- if (is.null(source)) {
    read_test_rows(fit, lambda, newdata, given)
  } else {
    read_test_chunks(fit, lambda, source$open(newdata), given)
  }
  is_complete <- stats::complete.cases(held_out$y, held_out$link, held_out$weights)
  infinite <- which(is_complete & !is.finite(rowSums(held_out$link)))
  if (length(infinite) > 0L) {
    abort("data", "Row %s of `newdata` has an infinite prediction.", held_out$row[infinite[1L]])
  }
  held_out <- subset_held_out(held_out, is_complete & held_out$weights > 0)
  if (length(held_out$row) == 0L) abort("data", "`newdata` has no complete row of positive weight.")
  if (supports(family_of(fit$settings), "survival") && !is.null(fit[["data"]] %||% fit[["baseline"]])) {
    held_out$times <- calibration_times(held_out$y)
    held_out$hazards <- list(log_hazards(baseline_of(fit, lambda, "`ridge_assess()`"), held_out$times))
  }
  about <- list(
    lambda = as.vector(lambda), nobs = length(held_out$row), left.out = c(rows = sum(!is_complete), folds = 0)
  )
  c(held_out, list(about = about))
}

read_test_rows <- function(fit, lambda, newdata, given) {
  rows <- new_rows(fit, newdata, given$newoffset, given$newkernel)
  count <- rows$x$nrow
  if (count == 0L) abort("data", "`newdata` has no rows.")
  y <- check_length(as_base_type(given$newy %||% new_outcomes(fit, newdata)), "newy", count)
  if (!is.atomic(y)) refuse("newy", "a vector or a matrix", y)
  response <- assessment_of(fit)$read(y, fit)
  if (supports(family_of(fit$settings), "survival")) {
    response$y <- with_new_strata(response$y, fit, lambda, newdata, given$newstrata)
  }
  weights <- evaluate_extras(given["weights"], if (is.list(newdata)) newdata, count)$weights %||% rep(1, count)
  check_weights(replace(weights, is.na(weights), 1))
  list(
    y = response$y, link = matrix(linear_predictor(fit, rows, lambda), count),
    weights = as.double(weights) * (response$trials %||% 1), row = rows$row_names %||% seq_len(count)
  )
}

read_test_chunks <- function(fit, lambda, source, given) {
  if (is.null(source$each)) abort("needs_rows", "Test data on Spark must be collected first.")
  blueprint <- fit$blueprint
  refuse_in_chunks(
    c(names(Filter(Negate(is.null), given[names(given) != "weights"])), if (is.null(blueprint$formula)) "newy"),
    "They need a formula fit, which finds that in each chunk."
  )
  wanted <- c(
    names(blueprint$kinds), all.vars(blueprint$formula[[2L]]), blueprint$offset_columns, blueprint[["strata"]]$columns,
    all.vars(given$weights)
  )
  parts <- list()
  source$each(intersect(source$names, wanted), function(chunk) {
    if (nrow(chunk) > 0L) parts[[length(parts) + 1L]] <<- read_test_rows(fit, lambda, chunk, given)
  })
  if (length(parts) == 0L) abort("data", "`newdata` has no rows.")
  held_out <- bind_held_out(parts)
  replace(held_out, "row", list(seq_along(held_out$row)))
}
