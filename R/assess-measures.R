# Measures and their standard errors.
#
# A measure is its `estimate`, and the `influence` of each row: to first order, that row's part of the estimate's error.
# With several responses, it has an estimate and a column of influence for each.

new_measure <- function(estimate, influence, is_mean = FALSE) {
  list(estimate = estimate, influence = as.matrix(influence), is_mean = is_mean)
}

undefined_measure <- function(held_out) new_measure(NA_real_, NA * held_out$weights)

mean_measure <- function(losses, weights) {
  losses <- as.matrix(losses)
  shares <- weights / sum(weights)
  estimate <- colSums(losses * shares)
  new_measure(estimate, less_columns(losses, estimate) * shares, is_mean = TRUE)
}

# The rmse and R-squared, from the squared `errors` and the squared `deviations` from the mean response.
squared_error_measures <- function(errors, deviations, weights) {
  mse <- mean_measure(errors, weights)
  variance <- mean_measure(deviations, weights)
  rmse <- sqrt(mse$estimate)
  ratio <- ifelse(variance$estimate > 0, mse$estimate / variance$estimate, NA)
  influence <- times_columns(times_columns(variance$influence, ratio) - mse$influence, 1 / variance$estimate)
  list(
    rmse = new_measure(rmse, times_columns(mse$influence, ifelse(rmse > 0, 0.5 / rmse, 0)), is_mean = TRUE),
    rsq = new_measure(1 - ratio, influence, is_mean = TRUE)
  )
}

# `y` is a Surv(), and a higher `risk` predicts an earlier event.
concordance_measure <- function(y, risk, strata, weights, held_out) {
  if (length(risk) < 2L) {
    return(new_measure(NA_real_, NA * risk))
  }
  found <- survival::concordancefit(y, risk, factor(strata), weights, influence = 1L, reverse = TRUE)
  # Both rows of a pair are in one fold, so a sum over that fold's rows counts the pair twice.
  is_by_fold <- !is.null(held_out$units) && identical(held_out$units, held_out$fold)
  new_measure(found$concordance, found$dfbeta / (1 + is_by_fold))
}

# Between rows, a mean has the usual sd / sqrt(n), and the other measures the usual sandwich estimate.
measure_errors <- function(measure, units) {
  influence <- if (is.null(units)) measure$influence else rowsum(measure$influence, units, reorder = FALSE)
  count <- nrow(influence)
  correction <- if (measure$is_mean || !is.null(units) || count == 1L) count / (count - 1) else 1
  sqrt(correction * colSums(influence^2))
}

measure_table <- function(measures, units, outputs) {
  known <- function(values) replace(values, is.na(values), NA_real_)
  estimates <- lapply(measures, `[[`, "estimate")
  table <- data.frame(
    measure = rep(names(measures), lengths(estimates)), estimate = known(unlist(estimates, use.names = FALSE)),
    std.error = known(unlist(lapply(measures, measure_errors, units), use.names = FALSE))
  )
  if (nrow(table) == length(measures)) {
    return(table)
  }
  table$response <- outputs
  `rownames<-`(table[order(rep(seq_along(outputs), length(measures))), c(4L, 1:3)], NULL)
}
