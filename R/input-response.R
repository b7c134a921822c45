# Reading a response into the form that the engine takes, and the readers that several families share.
#
# A family's reader is function(y, name, design). It returns a list of:
#   y        a vector or a matrix
#   trials   optional: the number of observations in each row, which multiplies its weight
#   levels   optional: the classes
#   outputs  optional: the names of the linear predictors, where there are several

read_response <- function(design) {
  data <- design$data
  response <- design$family$read_response(data$y, design$response, design)
  if (!is.null(response$trials)) response$weights <- (data$weights %||% 1) * response$trials
  data[names(response)] <- response
  if (!is.null(data$offset)) check_offset_shape(data$offset, data$outputs, "offset")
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

# Numbers that keep a response_rule(), as doubles of the same shape.
read_bounded <- function(y, name, rule) {
  y <- read_numbers(y, name)$y
  bad <- which(!is.finite(y) | !rule$accepts(y))[1L]
  if (!is.na(bad)) {
    abort("data", "`%s` must be %s, but row %d is %s.", name, rule$text, (bad - 1L) %% NROW(y) + 1L, format(y[bad]))
  }
  if (is.matrix(y)) y + 0 else as.double(y)
}

read_classes <- function(y, name, design) {
  if (!is.atomic(y)) refuse(name, "a vector of classes or a matrix of counts", y)
  if (NCOL(y) > 1L) {
    counts <- read_bounded(y, name, response_rule("power", 1))
    trials <- rowSums(counts)
    response <- list(y = unname(counts / ifelse(trials > 0, trials, 1)), trials = unname(trials))
    levels <- count_levels(y)
  } else {
    if (anyNA(y)) abort("data", "`%s` must not be missing, but row %d is.", name, which(is.na(y))[1L])
    classes <- factor(y)
    levels <- levels(classes)
    if (length(levels) > max_plausible_levels && length(levels) > identifier_share * length(y)) {
      abort("data", "`%s` must hold classes, but has %d different values in %d rows.", name, length(levels), length(y))
    }
    response <- list(y = outer(as.integer(classes), seq_along(levels), `==`) + 0)
  }
  check_classes_occur(colSums(response$y * (design$data$weights %||% 1)) > 0, levels, name)
  c(response, list(levels = levels, outputs = levels))
}

count_levels <- function(y) if (any(is_blank(colnames(y) %||% NA))) as.character(seq_len(ncol(y))) else colnames(y)

check_classes_occur <- function(occurs, levels, name) {
  if (sum(occurs) < 2L) {
    abort("data", "`%s` must have two classes or more, but has only %s.", name, quoted(levels[occurs], "\""))
  }
  if (!all(occurs)) {
    abort("data", "Class %s of `%s` has no rows of positive weight.", quoted(levels[!occurs], "\""), name)
  }
}
