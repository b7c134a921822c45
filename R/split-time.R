# Forward validation: each block of times is predicted from the times before it.
split_time <- function() {
  list(
    resample = time_resampling, within = times_within, options = c("nfolds", "gap"), describe = describe_times,
    listing = list(of_chunk = list_times, merge = merge_times, assign = assign_times),
    chunk_folds = function(pipeline, kept, before) {
      numbered_chunk_folds(time_folds(fold_labels(kept, "time", before), pipeline$ends))
    }
  )
}

# A year, and then as many of the month, day, hour, minute and second as are given.
iso_time_pattern <- "^[0-9]{4}([-/][01][0-9]([-/][0-3][0-9]([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?Z?)?)?)?$"

# Numbers in the order of the times. Text is ambiguous unless its largest unit comes first.
time_numbers <- function(time) {
  if (inherits(time, "POSIXlt")) time <- as.POSIXct(time)
  if (is.list(time) || !is.atomic(time) || NCOL(time) > 1L) refuse("time", "a vector of numbers or dates", time)
  if (!is.character(time) && !is.factor(time)) {
    return(as.double(unclass(decode_integer64(time))))
  }
  distinct <- unique(time)
  text <- trimws(as.character(distinct))
  text[text == ""] <- NA
  bad <- text[!is.na(text) & !grepl(iso_time_pattern, text)]
  if (length(bad) > 0L) {
    abort(
      "argument", "`time` must be numbers, dates, or text such as \"2024-12-31\", but has \"%s\". %s", bad[1L],
      if (length(time) == 1L) {
        "Give a column's name without quotes."
      } else {
        "Convert it with `as.Date()` and its `format`, such as \"%d/%m/%Y\"; or an ordered factor with `as.integer()`."
      }
    )
  }
  digits <- gsub("[^0-9]", "", text)
  part <- function(first, last) as.numeric(substr(paste0(digits, strrep("0", 20L)), first, last))
  years <- as.numeric(substr(digits, 1L, 4L)) - 2000
  (years * 1e10 + part(5L, 14L) + part(15L, 20L) / 1e6)[match(time, distinct)]
}

# The `splits` of some sorted, distinct times, and the last time of each of their folds.
forward_splits <- function(times, nfolds, gap) {
  count <- length(times)
  size <- count %/% (nfolds + 1L)
  if (size == 0L) {
    abort("argument", "`nfolds` must be less than the number of different times, %d, not %d.", count, nfolds)
  }
  before <- count - (nfolds:1) * size
  if (gap >= before[1L]) {
    abort("argument", "`gap` must be less than the %s before the first test, not %d.", counted(before[1L], "time"), gap)
  }
  ends <- sort(unique(c(before - gap, before, count)))
  split <- function(trained, skipped, tested) list(train = seq_len(trained), test = seq(skipped + 1L, tested))
  splits <- Map(split, match(before - gap, ends), match(before, ends), match(before + size, ends))
  list(splits = named_splits(splits), ends = times[ends], size = size)
}

time_folds <- function(time, ends) findInterval(time, ends, left.open = TRUE) + 1L

weighted_times <- function(time, weights) sort(unique(if (is.null(weights)) time else time[weights > 0]))

time_resampling <- function(design, validation) {
  time <- check_labels(design$extras$time, "time")
  forward <- forward_splits(weighted_times(time, design$extras$weights), validation$nfolds, validation$gap)
  list(folds = list(time_folds(time, forward$ends)), splits = forward$splits, size = forward$size, time = time)
}

# An early training set may have too few times for all the blocks, and then gets as many as it can hold.
times_within <- function(scheme, weights) {
  times <- weighted_times(scheme$time, weights)
  nfolds <- seq_len(min(scheme$nfolds, length(times) - 1L))
  nfolds <- nfolds[length(times) - nfolds * (length(times) %/% (nfolds + 1L)) > scheme$gap]
  forward <- if (length(nfolds) > 0L) forward_splits(times, max(nfolds), scheme$gap)
  scheme$folds <- list(time_folds(scheme$time, forward$ends))
  scheme$splits <- as.list(forward$splits)
  scheme
}

# The different times of data in chunks are held in memory, where so many take 800 MB.
max_chunked_times <- 1e8

list_times <- function(pipeline, kept, before) {
  list(weighted_times(fold_labels(kept, "time", before), kept$extras$weights))
}

# The chunks' lists are joined only when that doubles the first, so that the work stays linear.
merge_times <- function(old, new, pipeline) {
  lists <- c(old, new)
  if (sum(lengths(lists)) > 2 * length(lists[[1L]])) lists <- list(unique(unlist(lists)))
  if (length(lists[[1L]]) > max_chunked_times) {
    abort("argument", "`time` must have at most %.0f values for data in chunks. Round it.", max_chunked_times)
  }
  lists
}

assign_times <- function(pipeline, lists) {
  forward <- forward_splits(sort(unique(unlist(lists))), pipeline$nfolds, pipeline$gap)
  pipeline$ends <- forward$ends
  with_chunk_splits(pipeline, forward[c("splits", "size")])
}

describe_times <- function(scheme, design) {
  paste0(
    sprintf("forward validation on the last %d blocks of %s", scheme$nfolds, counted(scheme$size, "time")),
    if (scheme$gap > 0L) sprintf(", with a gap of %d", scheme$gap)
  )
}
