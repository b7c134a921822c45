# A Cox model's baseline hazard.
#
#   table   a row for each stratum and time, in order: `stratum`, `time`, `n.risk`, `n.event`, `n.censor`, and the
#           `cumhaz` of a linear predictor equal to `level`, which keeps it within range
#   strata  their labels, or NULL; and for each its number of rows `n` and its `last` time
#   offset  the mean offset
# With `has_errors`, the table also has what standard errors need: the `variance` of `cumhaz` for known slopes, and
# minus its `gradient` in them, for columns less their means.
baseline_of <- function(fit, lambda, purpose, has_errors = FALSE) {
  check_supports(family_of(fit$settings), "survival", purpose)
  data <- fit[["data"]]
  if (is.null(data)) {
    if (has_errors) refuse_without_rows("A standard error")
    return(fit[["baseline"]] %||% abort(
      "needs_rows", "With `model = FALSE`, %s needs a fit of one penalty. Refit with `lambda = %g`.", purpose, lambda
    ))
  }
  used <- positive_rows(data)
  y <- data$y[used, , drop = FALSE]
  if (max(y[, 3L]) > 1 && is.null(data$strata)) {
    abort("unavailable", "This fit was saved without the names of its strata, which %s needs. Fit it again.", purpose)
  }
  weights <- data$weights[used] %||% rep(1, nrow(y))
  eta <- fitted_eta(fit, lambda)
  offset <- stats::weighted.mean(data$offset[used] %||% (0 * eta), weights)
  level <- stats::weighted.mean(eta, weights) + offset
  steps <- engine_baseline(problem_of(fit), eta - level, column_means(fit)[has_errors])
  counts <- count_at_times(y, weights)
  table <- counts$table
  cumulative <- function(values) {
    at_times <- replace(numeric(length(table$time)), counts$position[steps$rows], values)
    cumsum_by(at_times, table$stratum)
  }
  table$cumhaz <- cumulative(steps$hazards)
  if (has_errors) {
    table$variance <- cumulative(steps$variances)
    table$gradient <- matrix(apply(steps$gradients, 2L, cumulative), length(table$time))
  }
  strata <- factor(y[, 3L], seq_len(max(length(data$strata), 1L)))
  list(
    table = table, level = level, offset = offset, strata = data$strata, n = tabulate(strata, nlevels(strata)),
    last = as.vector(tapply(y[, 1L], strata, max))
  )
}

# The logarithm of the cumulative hazard of a linear predictor of zero, as strata by times.
log_hazards <- function(baseline, times, strata = seq_along(baseline$n)) {
  table <- baseline$table
  at_times <- function(own) c(0, table$cumhaz[own])[findInterval(times, table$time[own]) + 1L]
  hazards <- vapply(split(seq_len(nrow(table)), factor(table$stratum, strata)), at_times, times)
  # A stratum whose rows all lack weight has no baseline.
  log(matrix(hazards, length(strata), byrow = TRUE)) - baseline$level + ifelse(baseline$n[strata] > 0L, 0, NA)
}

column_means <- function(fit) moments_of(fit)$mean[seq_along(fit$predictors)]

# `groups` must be sorted.
cumsum_by <- function(values, groups) {
  is_one <- groups[1L] == groups[length(groups)]
  if (is_one) cumsum(values) else unlist(tapply(values, groups, cumsum), use.names = FALSE)
}

# The table's first columns, and each row's `position` in it.
count_at_times <- function(y, weights) {
  times <- sort(unique(as.vector(y[, -(2:3)])))
  key <- function(column) y[, 3L] * length(times) + match(y[, column], times) - 1
  keys <- sort(unique(key(1L)))
  position <- match(key(1L), keys)
  total <- function(values) as.vector(rowsum(values, position))
  table <- list(stratum = keys %/% length(times), time = times[keys %% length(times) + 1])
  # The weight whose time in this column is at or after each of the table's, in its stratum or a later one.
  from <- function(column) {
    sorted <- order(key(column))
    c(rev(cumsum(rev(weights[sorted]))), 0)[findInterval(keys, key(column)[sorted], left.open = TRUE) + 1L]
  }
  table$n.risk <- if (ncol(y) > 3L) from(1L) - from(4L) else rev(cumsum_by(rev(total(weights)), -rev(table$stratum)))
  table[c("n.event", "n.censor")] <- list(total(weights * y[, 2L]), total(weights * (1 - y[, 2L])))
  list(table = new_frame(table, .set_row_names(length(keys))), position = position)
}

# What a fit without rows keeps. It holds no time of a censored subject but each stratum's last.
shareable_baseline <- function(fit) {
  baseline <- baseline_of(fit, fit$lambda, "A fit")
  list(baseline = replace(baseline, "table", list(at_event_times(baseline$table))))
}

at_event_times <- function(table) `rownames<-`(table[table$n.event > 0, , drop = FALSE], NULL)

# The number of each new row's stratum; NULL if the model has strata and the rows do not say.
new_strata <- function(fit, labels, newdata, newstrata, rows) {
  if (is.null(labels)) {
    if (!is.null(newstrata)) abort("argument", "`newstrata` is for a fit that has strata.")
    return(rep(1L, rows))
  }
  kept <- fit$blueprint[["strata"]]
  given <- if (!is.null(newstrata)) {
    if (!is.atomic(newstrata)) refuse("newstrata", "a vector", newstrata)
    list(check_length(newstrata, "newstrata", rows))
  } else if (!is.null(kept) && all(kept$columns %in% (colnames(newdata) %||% names(newdata)))) {
    evaluate_survival_terms(kept$quosure, frame_columns(as_frame(newdata, "newdata"))[kept$columns])
  }
  if (is.null(given)) {
    return(NULL)
  }
  given <- stratum_labels(given)
  unknown <- setdiff(given, c(labels, NA))
  if (length(unknown) > 0L) {
    abort("data", "The fit has no stratum %s. It has %s.", quoted(unknown, "\""), quoted(labels, "\""))
  }
  match(given, labels)
}

# From survival_columns() of new rows, the response as read_survival() gives it.
with_new_strata <- function(y, fit, lambda, newdata, newstrata) {
  labels <- fit[["data"]]$strata %||% fit[["baseline"]]$strata
  is_stratified <- !is.null(labels %||% fit$blueprint[["strata"]])
  if (is_stratified && is.null(labels)) labels <- baseline_of(fit, lambda, "`concordance()` within strata")$strata
  strata <- require_strata(fit, new_strata(fit, labels, newdata, newstrata, nrow(y)))
  cbind(y[, 1:2, drop = FALSE], strata, y[, -(1:2)], deparse.level = 0L)
}

# A saved fit must work where the survival package is not attached.
evaluate_survival_terms <- function(quosure, columns) {
  env <- rlang::env(rlang::quo_get_env(quosure), strata = survival::strata, Surv = survival::Surv)
  with_context("data", "The formula could not be evaluated", eval(rlang::quo_get_expr(quosure), columns, env))
}

require_strata <- function(fit, strata) {
  columns <- fit$blueprint[["strata"]]$columns
  strata %||% abort(
    "argument", "This model has strata, so give `newstrata`%s.",
    if (is.null(columns)) "" else paste(", or `newdata` with", quoted(columns))
  )
}
