# A sample of rows that are read in chunks, by priority sampling. A row's priority is its weight times its importance,
# over a uniform number. The sample is the rows above a threshold, so samples merge. Zero responses and the others are
# sampled apart, so that a rare outcome is well represented.
#
# A sample is a list of these two strata. Each has its `rows`, its `threshold`, and the `total` weight of all its rows.

# The rows in each stratum: so many, or so many for each predictor. A chunk on Spark sends only a share of that.
sample_size <- list(least = 20000L, per_predictor = 10L, remote_share = 0.25)

sampled_rows <- function(pipeline) max(sample_size$least, sample_size$per_predictor * pipeline$predictors)

# Its multiples, modulo 1, are spread evenly over any run of rows, and leave R's random numbers alone.
golden_share <- (sqrt(5) - 1) / 2

# A row of a rare level, or with an outlying value, has a sum of squared standard scores far above their mean, which is
# the number of columns. It may decide a slope by itself, so it matters in proportion to its excess over so many
# times that mean.
usual_squares <- 3

row_importance <- function(x, summary) {
  moments <- lapply(moments_of(list(summary = summary))[c("mean", "sd")], utils::head, -1L)
  count <- length(moments$sd)
  scores <- diag(ifelse(moments$sd > 0, 1 / moments$sd, 0), count)
  squares <- engine_quadratic_forms(x, moments$mean, scores, matrix(1, count))
  1 + pmax(as.vector(squares) - usual_squares * count, 0, na.rm = TRUE) / usual_squares
}

# `summaries` are those of the chunk's folds.
sample_chunk <- function(pipeline, data, folds, summaries, before) {
  weights <- data$weights %||% rep(1, data$x$nrow)
  importance <- row_importance(data$x, engine_merge(list(summaries), pipeline$predictors, pipeline$threads)[[1L]])
  priorities <- weights * importance / ((data$row_names * golden_share) %% 1)
  size <- ceiling(sampled_rows(pipeline) * if (is.null(before)) sample_size$remote_share else 1)
  of_stratum <- function(members, earlier) {
    threshold <- max(earlier$threshold, threshold_for(priorities[members], size))
    kept <- which(members)[is_sampled(priorities[members], threshold, folds$numbers[members])]
    x <- do.call(cbind, lapply(data$x$blocks, subset_rows, kept))
    rows <- list(
      x = unname(x[, data$x$select %||% TRUE, drop = FALSE]) + 0, y = data$y[kept], offset = data$offset[kept],
      weights = weights[kept], importance = importance[kept], priority = priorities[kept],
      fold = as.character(folds$labels)[folds$numbers[kept]]
    )
    list(rows = rows, threshold = threshold, total = sum(weights[members]))
  }
  list(of_stratum(data$y == 0, before$sample[[1L]]), of_stratum(data$y != 0, before$sample[[2L]]))
}

# However small a fold is, the sample must show which outcomes it has.
is_sampled <- function(priorities, threshold, folds) {
  is_kept <- priorities > threshold
  is_absent <- priorities > 0 & !folds %in% folds[is_kept]
  replace(is_kept, which(is_absent)[!duplicated(folds[is_absent])], TRUE)
}

subset_rows <- function(values, rows) if (is.matrix(values)) unclass(values)[rows, , drop = FALSE] else values[rows]

threshold_for <- function(priorities, size) {
  dropped <- length(priorities) - size
  if (dropped > 0L) sort(priorities, partial = dropped)[dropped] else 0
}

bind_rows <- function(first, second) Map(\(a, b) if (is.matrix(a)) rbind(a, b) else c(a, b), first, second)

merge_samples <- function(first, second, pipeline) {
  merge <- function(a, b) {
    rows <- bind_rows(a$rows, b$rows)
    threshold <- max(a$threshold, b$threshold, threshold_for(rows$priority, sampled_rows(pipeline)))
    is_kept <- is_sampled(rows$priority, threshold, rows$fold)
    list(rows = lapply(rows, subset_rows, is_kept), threshold = threshold, total = a$total + b$total)
  }
  Map(merge, first, second)
}

# The engine works out the Hessian of up to so many rows for each model separately.
max_exact_rows <- 500L

# The rows of both strata, weighted to stand for all of them. The leading `exact_rows` are the most important of those
# that were sure to be drawn, and so keep their own weights.
weighted_sample <- function(sample) {
  weighted <- function(stratum) {
    rows <- stratum$rows
    least <- stratum$threshold / rows$importance
    is_sure <- rows$weights >= least
    calibration <- (stratum$total - sum(rows$weights[is_sure])) / sum(least[!is_sure])
    rows$weights[!is_sure] <- least[!is_sure] * calibration
    replace(rows, "importance", list(is_sure * rows$importance))
  }
  rows <- bind_rows(weighted(sample[[1L]]), weighted(sample[[2L]]))
  c(lapply(rows, subset_rows, order(-rows$importance)), exact_rows = min(sum(rows$importance > 1), max_exact_rows))
}
