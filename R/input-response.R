# Each family's response, as the engine takes it. The result updates the design's data:
#   y        a vector; or a matrix of responses, of class shares, or of time, status and stratum
#   weights  multiplied by each row's trials, where the response counts several
#   levels   the classes; outputs  the names of several linear predictors

read_response <- function(family, design) {
  data <- design$data
  reader <- switch(family,
    gaussian = , mgaussian = read_numbers, poisson = read_counts, binomial = read_binary,
    multinomial = read_classes, cox = read_survival
  )
  response <- reader(data$y, design$response, design)
  if (!is.null(response$trials)) response$weights <- (data$weights %||% 1) * response$trials
  if (family == "mgaussian") response$outputs <- sub("^V", "y", fill_names(NULL, NCOL(data$y)))
  if (family == "mgaussian" && !is.null(colnames(data$y))) {
    response$outputs <- ifelse(is_blank(colnames(data$y)), response$outputs, colnames(data$y))
  }
  data[names(response)] <- response
  check_offset_shape(data$offset, data$outputs, "offset")
  data
}

read_numbers <- function(y, name, design) {
  if (inherits(y, "Surv")) abort("argument", "`%s` is a survival time, which needs `family = \"cox\"`.", name)
  if (is.character(y) || is.factor(y)) check_text(y, name, needs_numbers = TRUE)
  if (!(is_number_storage(y) || is.logical(y)) || length(dim(y)) > 2L || NCOL(y) == 0L) {
    refuse(name, "a numeric vector or matrix", y)
  }
  list(y = if (NCOL(y) > 1L) unclass(y) else if (is.object(y) || !is.null(dim(y))) as.vector(unclass(y)) else y)
}

# Numbers from 0 to `most`, as doubles of the same shape.
read_bounded <- function(y, name, rule, most = Inf) {
  y <- read_numbers(y, name)$y
  bad <- which(!is.finite(y) | y < 0 | y > most)[1L]
  if (!is.na(bad)) {
    abort("data", "`%s` must be %s, but row %d is %s.", name, rule, (bad - 1L) %% NROW(y) + 1L, format(y[bad]))
  }
  if (is.matrix(y)) y + 0 else as.double(y)
}

read_counts <- function(y, name, design) {
  if (NCOL(y) > 1L) refuse(name, "a vector of counts", y)
  y <- read_bounded(y, name, "finite and not negative")
  weights <- design$data$weights %||% 1
  level <- mean(y * (weights / max(weights))) / mean(weights / max(weights))
  if (level == 0) abort("data", "`%s` must not be zero in every row.", name)
  if (level < 1e-8 || level > 1e50) {
    abort("data", "`%s` must have a mean between 1e-8 and 1e50, not %g. Rescale it.", name, level)
  }
  list(y = y)
}

read_classes <- function(y, name, design) {
  if (!is.atomic(y)) refuse(name, "a vector of classes or a matrix of counts", y)
  if (NCOL(y) > 1L) {
    counts <- read_bounded(y, name, "finite and not negative")
    trials <- rowSums(counts)
    response <- list(y = unname(counts / ifelse(trials > 0, trials, 1)), trials = unname(trials))
    levels <- if (any(is_blank(colnames(y) %||% NA))) as.character(seq_len(ncol(y))) else colnames(y)
  } else {
    if (anyNA(y)) abort("data", "`%s` must not be missing, but row %d is.", name, which(is.na(y))[1L])
    classes <- factor(y)
    levels <- levels(classes)
    if (length(levels) > 20L && length(levels) > 0.8 * length(y)) {
      abort("data", "`%s` must hold classes, but has %d different values in %d rows.", name, length(levels), length(y))
    }
    response <- list(y = outer(as.integer(classes), seq_along(levels), `==`) + 0)
  }
  check_classes_occur(colSums(response$y * (design$data$weights %||% 1)) > 0, levels, name)
  c(response, list(levels = levels, outputs = levels))
}

check_classes_occur <- function(occurs, levels, name) {
  if (sum(occurs) < 2L) {
    abort("data", "`%s` must have two classes or more, but has only %s.", name, quoted(levels[occurs], "\""))
  }
  if (!all(occurs)) {
    abort("data", "Class %s of `%s` has no rows of positive weight.", quoted(levels[!occurs], "\""), name)
  }
}

# Two numbers that cannot both be proportions, such as 1 and 2, are classes.
is_two_codes <- function(y) {
  ends <- c(min(y), max(y))
  all(is.finite(ends)) && (ends[1L] < 0 || ends[2L] > 1) && all(y == ends[1L] | y == ends[2L])
}

read_binary <- function(y, name, design) {
  if (is.numeric(y) && NCOL(y) == 1L && !is_two_codes(y)) {
    y <- read_bounded(y, name, "between 0 and 1", 1)
    weights <- design$data$weights %||% 1
    check_classes_occur(c(sum(weights * (1 - y)), sum(weights * y)) > 0, c("0", "1"), name)
    return(list(y = y, levels = c("0", "1")))
  }
  response <- read_classes(y, name, design)
  if (length(response$levels) > 2L) {
    abort(
      "data", "`%s` must have two classes, but has %d: %s. Use `family = \"multinomial\"`.",
      name, length(response$levels), quoted(response$levels, "\"")
    )
  }
  # Of two columns of counts, glm() takes the first as the successes and glmnet the second.
  order <- if (NCOL(y) > 1L && !is.null(design$blueprint$formula)) 2:1 else 1:2
  list(y = response$y[, order[2L]], trials = response$trials, levels = response$levels[order])
}
