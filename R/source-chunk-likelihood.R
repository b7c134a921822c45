# A likelihood on data that are read in chunks. The pass that summarises the rows also draws a sample of them, from
# which the engine starts. It then asks for sums over all the rows, and each time that takes another pass.

# A chunk's response as numbers. What depends on the whole response is checked later, on the sample.
read_chunk_response <- function(pipeline, data, name) {
  y <- data$y
  rule <- family_of(pipeline$family)$response_rule
  if (1L %in% pipeline$categorical) {
    y <- match(as.character(y), response_levels(pipeline)) - 1
  } else if (NCOL(y) > 1L) {
    counts <- check_row_values(unclass(y), name, data$row_names, least = 0)
    trials <- rowSums(counts)
    data$weights <- (data$weights %||% 1) * trials
    y <- counts[, 1L] / ifelse(trials > 0, trials, 1)
  }
  data$y <- as.double(y)
  is_bad <- !is.finite(data$y) | !rule$accepts(data$y)
  if (any(is_bad)) refuse_row(name, rule$text, data$y, is_bad, data$row_names)
  data
}

# The first usable chunk shows what kind of response it is.
check_chunk_response <- function(pipeline, y, name) {
  family <- family_of(pipeline$family)
  has_classes <- "class" %in% family$measures
  if (!has_classes || column_kind(y) != "categorical") read_numbers(y, name)
  if (!family$is_least_squares && NCOL(y) > 1L + has_classes) {
    refuse(name, if (has_classes) "a vector, or two columns of counts" else "a vector", y)
  }
}

# Failure first, as read_binary() names them.
response_levels <- function(pipeline) {
  y <- pipeline$variables[[1L]]
  if (1L %in% pipeline$categorical) {
    levels <- levels(pipeline$factors[[1L]])
    check_two_classes(levels, names(pipeline$variables)[1L])
  } else if (is.logical(y)) {
    c("FALSE", "TRUE")
  } else if (NCOL(y) > 1L) {
    rev(count_levels(y))
  } else {
    c("0", "1")
  }
}

# It covers all that a fit reads of a row, with the row's fold.
checksum_chunk <- function(pipeline, data, folds) {
  labels <- engine_hash_folds(as.character(folds$labels), 0L, .Machine$integer.max)[folds$numbers]
  extras <- list(data$y, data$offset, data$weights, labels)
  engine_checksum(new_columns(c(data$x$blocks, extras[lengths(extras) > 0L]), data$x$nrow), pipeline$threads)
}

# As in the engine.
checksum_modulus <- 2^52

# The design's `data` are the sample. Its `source` makes a pass for each of the engine's queries.
with_likelihood_source <- function(design, source, pipeline, total, measure) {
  folds <- sort(names(total$summaries), method = "radix")
  sample <- weighted_sample(total$sample)
  design$data <- c(design$data["names"], list(
    x = new_columns(list(sample$x), nrow(sample$x)), y = sample$y, weights = sample$weights, offset = sample$offset
  ))
  design$levels <- if ("class" %in% family_of(pipeline$family)$measures) response_levels(pipeline)
  if (!is.null(design$levels)) {
    check_classes_occur(c(any(sample$y < 1), any(sample$y > 0)), design$levels, design$response)
  }
  mean <- mean_response(design$data)
  pipeline[c("task", "folds", "measure", "mean")] <- list("sum_chunk", folds, measure %||% "deviance", mean)
  read <- function(query) {
    again <- read_pass(source, c(pipeline, list(query = query)), total$rows)$total
    if (!identical(again$checksum, total$checksum)) refuse_changed_source()
    again$sums
  }
  design$source <- list(groups = match(sample$fold, folds), exact_rows = sample$exact_rows, read = read)
  design
}

refuse_changed_source <- function() {
  abort(
    "data", paste(
      "This model reads `data` several times, and its rows changed in between. If only their order or their chunks",
      "did, which changes the random folds, give `foldid` or `groups`."
    )
  )
}

# The task of those passes.
sum_chunk <- function(pipeline, chunk, before) visit_rows(pipeline, chunk, before, sum_rows)

sum_rows <- function(pipeline, data, folds, before) {
  labels <- match(as.character(folds$labels), pipeline$folds)[folds$numbers]
  # A fold whose rows have no weight is not among the engine's. Any other stranger fails the checksum.
  labels[is.na(labels)] <- 1L
  has_weight <- is.null(data$weights) || any(data$weights > 0)
  list(sums = if (has_weight) engine_sums(data, labels, pipeline), checksum = checksum_chunk(pipeline, data, folds))
}
