# The outer folds of a nested validation, as the models that were chosen without them predict them.
#
# Each of `models` has the `a0` and `beta` of its `outputs`. The results are as in R/assess.R, with the `count` of
# predictions and the number of rows that are `unscored`.

# A pass over the rows gives their linear predictors under so many models, or if they are few, so many in all.
predicted_together <- list(models = 10L, numbers = 1e7)

# A linear predictor whose exponential is zero, for a class that a model has not seen.
impossible_link <- -1e4

predict_outer_folds <- function(models, tests, folds, fit) {
  data <- fit$data
  y <- assessment_of(fit)$of_data(data)
  outputs <- max(length(fit$outputs), 1L)
  offset <- if (!is.null(data$offset)) matrix(data$offset, nrow(y), outputs)
  members <- split(seq_along(folds), factor(folds, seq_len(max(folds))))
  of_fold <- function(model, test, number, predicted) {
    rows <- unlist(members[unique(test)], use.names = FALSE)
    weights <- (data$weights[rows] %||% 1) * tabulate(test)[folds[rows]]
    known <- if (length(model$a0) < outputs) match(model$outputs, fit$outputs) else seq_len(outputs)
    link <- matrix(impossible_link, length(rows), outputs)
    link[, known] <- predicted[rows, ] + (offset[rows, known] %||% 0)
    is_known <- if (length(known) < outputs) rowSums(y[rows, -known, drop = FALSE]) == 0 else TRUE
    part <- list(
      y = y[rows, , drop = FALSE], link = link, weights = weights, row = rows, fold = rep(number, length(rows))
    )
    c(subset_held_out(part, weights > 0 & is_known), unscored = sum(weights > 0 & !is_known))
  }
  of_batch <- function(batch) {
    a0 <- lapply(models[batch], `[[`, "a0")
    links <- engine_predict(data$x, unlist(a0, use.names = FALSE), do.call(cbind, lapply(models[batch], `[[`, "beta")))
    columns <- split(seq_len(ncol(links)), rep(batch, lengths(a0)))
    own <- \(k, columns) of_fold(models[[k]], tests[[k]], as.integer(names(models)[k]), links[, columns, drop = FALSE])
    Map(own, batch, columns)
  }
  size <- max(predicted_together$models, predicted_together$numbers %/% (nrow(y) * outputs))
  parts <- unlist(lapply(split(seq_along(models), (seq_along(models) - 1L) %/% size), of_batch), recursive = FALSE)
  held_out <- bind_held_out(parts)
  if (length(held_out$row) == 0L) abort("data", "Every held-out row is of a class that its training set lacks.")
  held_out <- subset_held_out(held_out, order(held_out$row))
  held_out$units <- error_units(held_out$row, held_out$fold, length(models))
  held_out$row <- data$row_names[held_out$row] %||% held_out$row
  c(held_out, list(count = length(held_out$row), unscored = sum(vapply(parts, `[[`, 0, "unscored"))))
}

# Rows in one fold may depend on each other, and so do two predictions of one row.
error_units <- function(rows, folds, nfolds) {
  if (is.unsorted(rows, strictly = TRUE)) {
    rows
  } else if (nfolds > 1L && length(rows) >= min_chunked_fold_rows * nfolds) {
    folds
  }
}

# For data in chunks, each fold is one row of the result, and `y` is its mean; see judge_fold_totals().
score_fold_summaries <- function(models, summaries, fit) {
  predictors <- seq_along(fit$predictors)
  of_fold <- function(model, summary) {
    moments <- moments_of(list(summary = summary))
    residual <- rbind(-model$beta, diag(length(model$a0)))
    spread <- colSums(product(summary$scatter, residual / summary$units)^2) / summary$weight
    list(
      errors = t(spread + (drop(moments$mean %*% residual) - model$a0)^2), y = t(moments$mean[-predictors]),
      variances = t(moments$sd[-predictors]^2), weights = moments$weight, count = summary$count
    )
  }
  totals <- Reduce(bind_rows, Map(of_fold, unname(models), unname(summaries)))
  c(replace(totals, "count", sum(totals$count)), list(unscored = 0))
}
