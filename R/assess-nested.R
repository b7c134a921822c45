# Nested cross-validation: a cv_ridge's tuning, repeated on each outer training set.

# Gives the rows as held out; see R/assess.R.
nested_rows <- function(cv, s) {
  check_nestable(cv, s)
  fit <- working_fit(fit_of(cv))
  outer <- outer_scheme(cv$tuning$scheme, fit)
  is_survival <- supports(family_of(fit$settings), "survival")
  times <- if (is_survival) calibration_times(fit$data$y[positive_rows(fit$data), , drop = FALSE])
  tune <- inner_tuner(cv$tuning, fit, outer)
  choose <- function(k) {
    inner <- tune(k)
    lambda <- penalty_of(inner, s)
    c(solve_at(inner$fit, lambda)[c("a0", "beta")], list(
      lambda = as.vector(lambda), alpha = inner$alpha, blocks = if (!is.null(inner[["block.df"]])) inner$block.lambda,
      outputs = inner$fit$outputs,
      hazards = if (is_survival) log_hazards(baseline_of(inner$fit, lambda, "`ridge_assess()`"), times)
    ))
  }
  models <- choose_on_each(outer$numbers, choose)
  tested <- match(names(models), outer$numbers)
  held_out <- if (is.null(fit[["data"]])) {
    score_fold_summaries(models, outer$summaries[tested], fit)
  } else {
    predict_outer_folds(models, lapply(tested, outer$test), outer$folds, fit)
  }
  chosen <- lapply(unname(models), `[[`, "lambda")
  choices <- data.frame(fold = as.integer(names(models)), lambda = 0, alpha = unname(vapply(models, `[[`, 0, "alpha")))
  choices$lambda <- if (is.matrix(cv$cvm)) `colnames<-`(do.call(rbind, chosen), fit$outputs) else unlist(chosen)
  choices$block.lambda <- do.call(rbind, lapply(unname(models), `[[`, "blocks"))
  c(held_out, list(times = times, hazards = lapply(models, `[[`, "hazards"), about = list(
    scheme = outer$label, s = check_choice(s %||% "lambda.min", "s", c("lambda.min", "lambda.1se")),
    also = c(if (length(cv$tuning$alpha) > 1L) "alpha", if (!is.null(cv$tuning$factors)) "the blocks' penalties"),
    choices = choices, nobs = held_out$count,
    left.out = c(rows = held_out$unscored, folds = outer$nfolds - length(models))
  )))
}

check_nestable <- function(cv, s) {
  if (!inherits(cv, "cv_ridge")) {
    abort("argument", "A `ridge_fit()` needs `newdata` that it has not seen. Without any, assess a `cv_ridge()`.")
  }
  if (is.numeric(s)) {
    abort("argument", "Nested validation chooses the penalty again, so `s` must be \"lambda.min\" or \"lambda.1se\".")
  }
  penalty_of(cv, s)
  if (is.null(cv[["tuning"]])) {
    rows_of(cv$fit, "Nested validation, except for gaussian k-fold in chunks,")
    abort("unavailable", "This `cv_ridge` was saved without its folds, which nested validation needs. Run it again.")
  }
}

# Whether a validation of data in chunks can be repeated from its folds' summaries.
is_nestable_in_chunks <- function(scheme, family) {
  family$is_least_squares && scheme$method == "kfold" && is.null(scheme[["splits"]])
}

# Each row's fold, and functions that give the folds that `train` and `test` in each split. The splits' `numbers` skip
# any that has no weight.
outer_scheme <- function(scheme, fit) {
  if (scheme$method != "kfold") {
    scheme[c("nfolds", "measure")] <- list(min(default_nfolds, fit$nobs), "deviance")
    scheme$folds <- random_folds(list(data = fit$data, family = family_of(fit$settings)), scheme)$folds
    scheme$label <- describe_folds(scheme$nfolds, 1L)
  } else if (scheme$repeats > 1L || length(scheme[["folds"]]) > 1L) {
    scheme$label <- paste("the first repeat of", scheme$label)
  }
  folds <- scheme[["folds"]][[1L]]
  splits <- scheme[["splits"]]
  outer <- c(list(folds = folds, summaries = scheme$summaries), scheme[c("nfolds", "label")])
  if (!is.null(splits)) {
    return(
      c(outer, list(numbers = split_numbers(splits), train = \(k) splits[[k]]$train, test = \(k) splits[[k]]$test))
    )
  }
  numbers <- if (is.null(folds)) seq_along(scheme$summaries) else sort(unique(folds[positive_rows(fit$data)]))
  if (length(numbers) < 3L) {
    abort("unavailable", "Nested validation needs three folds or more, not %d.", length(numbers))
  }
  c(outer, list(numbers = numbers, train = \(k) numbers[-k], test = \(k) numbers[k]))
}

# How often a set of folds counts each row.
row_counts_in <- function(set, folds) tabulate(set, max(folds))[folds]

# A function that gives the cv_ridge of an outer training set.
inner_tuner <- function(tuning, fit, outer) {
  tuning$scheme$keep <- FALSE
  if (!is.null(fit[["data"]]) && !are_summaries_enough(tuning$scheme, fit)) {
    return(\(k) tune_on_rows(tuning, fit, (fit$data$weights %||% 1) * row_counts_in(outer$train(k), outer$folds)))
  }
  summarise <- function(form) engine_summarise(fit$data, outer$folds, tuning$threads, form)
  summaries <- outer$summaries %||% summarise(if (are_cross_products_enough(tuning, fit)) "cross" else "factor")
  # A training set can be worse conditioned than all the rows.
  function(k) {
    tryCatch(tune_on_summaries(tuning, fit, summaries[-k]), exactridge_error_needs_rows = function(error) {
      summaries <<- summarise("factor")
      tune_on_summaries(tuning, fit, summaries[-k])
    })
  }
}

tune_again <- function(tuning, fit, data, problem) {
  design <- list(data = data, family = family_of(fit$settings), blueprint = fit$blueprint, response = fit$response)
  tune_penalty(tuning, design, c(problem, list(settings = fit$settings, names = fit$predictors)), fit$call)
}

tune_on_rows <- function(tuning, fit, weights) {
  data <- assessment_of(fit)$training(replace(fit$data, "weights", list(weights + 0)), family_of(fit$settings))
  if (is.null(data)) abort("data", "The training set lacks an outcome.")
  scheme <- tuning$scheme
  if (!is.null(scheme[["splits"]])) {
    scheme <- restricted((split_of(scheme$split)$within %||% \(scheme, weights) scheme)(scheme, weights), weights)
    scheme$splits <- scheme$splits[has_half(scheme$splits, "train") & has_half(scheme$splits, "test")]
    if (length(scheme$splits) == 0L) abort("data", "No other split lies within the training set.")
  }
  count_folds <- function(folds) length(unique(folds[weights > 0]))
  if (sum(weights > 0) < 2L || any(vapply(scheme[["folds"]], count_folds, 0L) < 2L)) {
    abort("data", "The training set has too few rows or folds to choose a penalty.")
  }
  tune_again(replace(tuning, "scheme", list(scheme)), fit, data, list(data = data, discards_rows = FALSE))
}

tune_on_summaries <- function(tuning, fit, summaries) {
  tuning$scheme[c("folds", "summaries")] <- list(NULL, summaries)
  summary <- engine_merge(list(summaries), length(fit$predictors), tuning$threads)[[1L]]
  data <- list(names = fit$predictors, outputs = fit$outputs)
  tune_again(tuning, fit, data, list(summary = summary, discards_rows = TRUE))
}

# For tall least squares, one pass gives all that the tuning needs, unless the summaries would outgrow the rows.
are_summaries_enough <- function(scheme, fit) {
  is_suited <- is_nestable_in_chunks(scheme, family_of(fit$settings)) && scheme$measure == "mse" &&
    length(scheme$folds) == 1L && fit$summary$form != "diagonal"
  sizes <- if (is_suited) tabulate(scheme$folds[[1L]][positive_rows(fit$data)])
  is_suited && min(sizes[sizes > 0L]) >= min_chunked_fold_rows && 2 * mean(sizes) >= length(fit$predictors)
}

# They are quicker than factors. The trial fits those of all the rows at the least penalty, and scores it on themselves.
are_cross_products_enough <- function(tuning, fit) {
  tuning[c("path", "factors")] <- list(list(lambda = min(fit$lambda)), NULL)
  trial <- \() is.list(tune_on_summaries(tuning, fit, list(fit$summary, fit$summary)))
  fit$summary$form == "cross" && tryCatch(suppressMessages(trial()), exactridge_error = \(error) FALSE)
}

# The results for the outer splits on which a choice can be made, named by their `numbers`.
choose_on_each <- function(numbers, choose) {
  bar <- if (shows_progress()) cli::cli_progress_bar("Outer folds", total = length(numbers))
  attempt <- function(k) {
    if (!is.null(bar)) cli::cli_progress_update(set = k - 1L, id = bar)
    # The first tuning has already given its warnings.
    quietly <- \() suppressMessages(suppressWarnings(choose(k), "exactridge_warning"), "exactridge_message")
    tryCatch(quietly(), exactridge_error_data = identity, exactridge_error_unavailable = identity)
  }
  results <- stats::setNames(lapply(seq_along(numbers), attempt), numbers)
  has_failed <- vapply(results, inherits, NA, "error")
  if (all(has_failed)) {
    abort("unavailable", "No outer fold can be assessed. %s Give `newdata`.", conditionMessage(results[[1L]]))
  }
  results[!has_failed]
}
