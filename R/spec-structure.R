# The arguments that give ridge's penalty a structure: `blocks`, `penalty.matrix`, `target` and `kernel`.
#
# In a specification the matrices are lists of square matrices of doubles. A single `penalty.matrix` has no name.

with_structure <- function(spec, blocks, matrix, target, kernel) {
  given <- list(blocks = blocks, penalty.matrix = matrix, target = target, kernel = kernel)
  given <- given[!vapply(given, is.null, NA)]
  if (length(given) == 0L) {
    return(spec)
  }
  if (!is_ridge(spec$penalty)) {
    abort(
      "argument", "`%s` is for ridge without bounds, so `alpha` must be 0 and the limits infinite.", names(given)[1L]
    )
  }
  if (!is.null(spec$input$source)) {
    refuse_in_chunks(if (!is.null(kernel)) "kernel")
    refuse_in_chunks(if (!spec$family$is_least_squares) names(given), "There, only gaussian fits have it.")
  }
  spec$penalty$structure <- list(
    blocks = if (!is.null(blocks)) check_blocks(blocks),
    matrices = if (!is.null(matrix)) check_matrices(matrix, "penalty.matrix"),
    target = if (!is.null(target)) check_target(target),
    kernels = if (!is.null(kernel)) check_matrices(kernel, "kernel", "kernel")
  )
  spec
}

check_element_names <- function(values, argument) {
  if (length(values) == 0L || any(is_blank(names(values) %||% NA)) || anyDuplicated(names(values))) {
    abort("argument", "A list in `%s` must give each of its elements a different name.", argument)
  }
}

check_blocks <- function(blocks) {
  if (is.list(blocks)) {
    check_element_names(blocks, "blocks")
  } else if (!is.atomic(blocks) || NCOL(blocks) > 1L || length(blocks) == 0L || any(is_blank(blocks))) {
    refuse("blocks", "a label for each column, none missing, or a named list of columns or terms", blocks)
  }
  blocks
}

check_target <- function(target) {
  values <- check_numbers(target, "target")
  matrix(values, NROW(target), dimnames = if (is.matrix(target)) dimnames(target) else list(names(target), NULL))
}

is_matrix_list <- function(value) is.list(value) && !is.data.frame(value)

# How messages refer to each of a list of matrices.
matrix_labels <- function(matrices, argument) {
  if (identical(names(matrices) %||% argument, argument)) argument else paste0(argument, "$", names(matrices))
}

check_matrices <- function(value, argument, name = NULL) {
  if (is_matrix_list(value)) check_element_names(value, argument) else value <- stats::setNames(list(value), name)
  value[] <- Map(check_square, value, matrix_labels(value, argument))
  value
}

check_number_matrix <- function(value, label) {
  if (is.data.frame(value) || (isS4(value) && methods::is(value, "Matrix"))) value <- as.matrix(value)
  if (!is.matrix(value) || !is_number_storage(value)) refuse(label, "a numeric matrix", value)
  if (!is.double(value)) storage.mode(value) <- "double"
  value
}

# The rows' names serve for the columns too: read.csv() alters those.
check_square <- function(value, label) {
  value <- check_number_matrix(value, label)
  if (nrow(value) != ncol(value) || nrow(value) == 0L) refuse(label, "a square matrix", value)
  if (!is.finite(sum(value))) check_numbers(value, label)
  names <- rownames(value) %||% colnames(value)
  if (!identical(colnames(value), names) && setequal(colnames(value), names) && !anyDuplicated(names)) {
    value <- value[, names, drop = FALSE]
  }
  value
}

matrix_names <- function(value) rownames(value) %||% colnames(value)

check_tunable_blocks <- function(spec, count) {
  path <- spec$penalty$path
  fixed <- c(
    if (!is.null(path$lambda)) "lambda", if (!is.null(path$df)) "df", if (spec$validation$per_response) "per.response"
  )
  if (count > 1L && length(fixed) > 0L) {
    abort(
      "argument", "Each of the %d blocks gets a penalty of its own, so `%s` cannot be used. %s", count, fixed[1L],
      "To fix their ratios, give `ridge_fit()` a `penalty.factor` that is named by the blocks."
    )
  }
}
