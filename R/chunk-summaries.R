# From chunks of rows to a summary of each fold.

most_chunked_folds <- 1000L

summarise_chunk <- function(plan, chunk) {
  if (nrow(chunk) == 0L) {
    return(NULL)
  }
  # Where the engine reads every value, a chunk need be searched for missing ones only if it objects.
  reads_all <- is.null(plan$extras$weights) && all(used_variables(plan$terms)[-1L])
  hopeful <- if (reads_all) {
    tryCatch(summarise_rows(plan, prepare_chunk(plan, chunk, trusts_doubles = TRUE)), exactridge_error = \(error) NULL)
  }
  hopeful %||% summarise_rows(plan, prepare_chunk(plan, chunk))
}

summarise_rows <- function(plan, kept) {
  rows <- length(kept$row_names)
  weights <- if (rows > 0L && !is.null(kept$extras$weights)) check_numbers(kept$extras$weights, "weights", least = 0)
  result <- list(
    summaries = list(), dropped = as.double(length(kept$na.action)), log_weights = sum_log_weights(weights)
  )
  if (rows == 0L || identical(max(weights %||% 1), 0)) {
    return(result)
  }
  data <- code_columns(plan$blueprint, kept$variables, list(), rows)
  data$y <- kept$variables[[1L]]
  data$offset <- check_offset(add_offsets(c(kept$variables[attr(plan$terms, "offset")], kept$extras["offset"])))
  data$weights <- weights
  folds <- chunk_folds(plan, kept$extras, rows)
  result$summaries <- engine_summarise(data, folds$numbers, plan$threads)
  has_weight <- tabulate(if (is.null(weights)) folds$numbers else folds$numbers[weights > 0], length(folds$labels)) > 0L
  names(result$summaries) <- folds$labels[has_weight]
  result
}

# Each row's fold, as a number into `labels`.
chunk_folds <- function(plan, extras, rows) {
  given <- extras$foldid %||% extras$groups
  if (is.null(given)) {
    count <- plan$nfolds
    numbers <- if (!is.null(extras$draw)) {
      as.integer(extras$draw * count) + 1L
    } else if (count > 1L) {
      engine_draw_folds(rows, draw_seed(), count)
    } else {
      rep(1L, rows)
    }
    return(list(numbers = numbers, labels = seq_len(count)))
  }
  as_labels(given, if (is.null(extras$foldid)) "groups" else "foldid")
  distinct <- unique(given)
  labels <- if (is.numeric(distinct)) sprintf("%.17g", as.double(distinct)) else enc2utf8(as.character(distinct))
  if (is.null(extras$foldid)) {
    hashed <- engine_hash_folds(labels, plan$seed, plan$nfolds)
    return(list(numbers = hashed[match(given, distinct)], labels = seq_len(plan$nfolds)))
  }
  list(numbers = match(given, distinct), labels = check_fold_count(labels))
}

draw_seed <- function() sample.int(.Machine$integer.max, 1L)

check_fold_count <- function(labels) {
  if (length(labels) > most_chunked_folds) {
    abort("argument", "`foldid` must have at most %d labels for data that are read in chunks.", most_chunked_folds)
  }
  labels
}

merge_totals <- function(total, part, predictors, threads) {
  both <- c(total$summaries, part$summaries)
  total$summaries <- engine_merge(split(both, factor(names(both), unique(names(both)))), predictors, threads)
  check_fold_count(total$summaries)
  total$dropped <- total$dropped + part$dropped
  total$log_weights <- total$log_weights + part$log_weights
  total
}
