# Designs from `x` and `y`.

matrix_design <- function(spec) {
  input <- spec$input
  x <- input$x %||% matrix(0, NROW(input$y), 0L)
  design <- if (is.data.frame(x) && (input$sparse || !all(vapply(x, is_plain_number, NA, USE.NAMES = FALSE)))) {
    coded_design(x, spec)
  } else {
    check_contrast_names(input$contrasts, factors = NULL)
    given <- matrix_columns(x, "x", detach = spec$keeps_data)
    list(
      data = list(x = given$x, names = fill_names(given$names, given$ncol), row_names = given$row_names),
      blueprint = list(ncol = given$ncol, given_names = given$names)
    )
  }
  rows <- design$data$x$nrow
  design$data$y <- check_length(as_base_type(input$y), "y", rows)
  design$given <- list(rows = rows, names = given_row_names(design$data$row_names, input$y))
  design$extras <- evaluate_extras(input$extras, NULL, rows)
  if (!is.null(input$na_action) || !is.null(design$extras$subset)) {
    abort("argument", "`subset` and `na.action` need a formula. With `x` and `y`, index them.")
  }
  design$data$offset <- check_offset(design$extras$offset)
  design$response <- "y"
  design$intercept <- spec$intercept
  design
}

# Rows without names of their own go by the response's.
given_row_names <- function(names, y) {
  if (is.null(names) || identical(names, seq_along(names))) {
    (if (is.null(dim(y))) names(y) else rownames(y)) %||% names
  } else {
    names
  }
}

# A data frame with factors, text or dates is coded as `~ .` would code it.
coded_design <- function(x, spec) {
  formula <- stats::as.formula(quote(~.), baseenv())
  design <- frame_design(formula, x, list(), stats::na.pass, spec)
  design$blueprint$formula <- NULL
  design
}

is_plain_number <- function(values) {
  (is.numeric(values) || is.logical(values)) && is.null(dim(values))
}

matrix_columns <- function(x, name, detach = FALSE) {
  if (is.data.frame(x)) {
    return(list(
      x = new_columns(frame_columns(x, detach), nrow(x)), ncol = length(x), names = names(x),
      row_names = attr(x, "row.names")
    ))
  }
  if (isS4(x) && methods::is(x, "sparseMatrix")) {
    return(list(x = sparse_columns(x, name), ncol = ncol(x), names = colnames(x), row_names = rownames(x)))
  }
  if (isS4(x) && methods::is(x, "Matrix")) x <- as.matrix(x)
  if (is.character(x) && is.matrix(x)) {
    for (j in seq_len(ncol(x))) check_text(x[, j], fill_names(colnames(x), ncol(x))[j], TRUE)
  }
  if (!(is.numeric(x) || is.logical(x)) || length(dim(x)) > 2L) {
    refuse(name, "a numeric or sparse matrix, or a data frame", x)
  }
  list(
    x = new_columns(list(decode_integer64(x)), NROW(x)), ncol = NCOL(x),
    names = if (is.matrix(x)) colnames(x), row_names = if (is.matrix(x)) rownames(x) else names(x)
  )
}

is_blank <- function(names) is.na(names) | names == ""

fill_names <- function(names, count, prefix = "V") {
  if (is.null(names)) {
    return(sprintf("%s%d", prefix, seq_len(count)))
  }
  blank <- which(is_blank(names))
  if (length(blank) > 0L) names[blank] <- sprintf("%s%d", prefix, blank)
  names
}
