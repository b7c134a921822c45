# Sparse predictors. A fit keeps the three slots of the compressed columns, not the S4 object.

sparse_columns <- function(x, name) {
  with_context("data", sprintf("`%s` is not a valid sparse matrix", name), methods::validObject(x))
  x <- methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
  list(sparse = list(p = x@p, i = x@i, x = x@x), nrow = nrow(x))
}

columns_as_sparse <- function(x) {
  slots <- x$sparse
  Matrix::sparseMatrix(
    i = slots$i, p = slots$p, x = slots$x, dims = c(x$nrow, length(slots$p) - 1L), index1 = FALSE
  )
}

# The columns of model.matrix(), built as each term's row-wise product of its variables. All is
# transposed until the end, as KhatriRao() multiplies column by column.
sparse_terms <- function(terms, variables, codings, rows) {
  involved <- attr(terms, "factors")
  is_factor <- names(variables) %in% names(codings)
  # Without an intercept, the first factor of the first term that has one keeps every level.
  if (attr(terms, "intercept") == 0L) involved[utils::head(which(involved > 0L & is_factor), 1L)] <- 2L
  variable_rows <- function(k, code) {
    values <- variables[[k]]
    if (is_factor[k]) {
      return(factor_rows(values, codings[[names(variables)[k]]], code == 2L, rownames(involved)[k]))
    }
    suffixes <- if (NCOL(values) > 1L) colnames(values) %||% seq_len(ncol(values)) else ""
    values <- t(matrix(as.double(values), rows))
    list(
      values = Matrix::Matrix(values, sparse = TRUE, doDiag = FALSE), names = paste0(rownames(involved)[k], suffixes)
    )
  }
  cross <- function(first, second) {
    names <- as.vector(outer(first$names, second$names, paste, sep = ":"))
    list(values = Matrix::KhatriRao(second$values, first$values), names = names)
  }
  parts <- lapply(seq_len(ncol(involved)), function(term) {
    used <- which(involved[, term] > 0L)
    Reduce(cross, Map(variable_rows, used, involved[used, term]))
  })
  names <- lapply(parts, `[[`, "names")
  x <- Matrix::t(do.call(rbind, lapply(parts, `[[`, "values")))
  # A missing factor has no entry to carry its NA.
  incomplete <- which(!stats::complete.cases(variables[used_variables(terms)]))
  if (length(incomplete) > 0L) x[incomplete, 1L] <- NA
  list(x = sparse_columns(x, "data"), names = unlist(names), term_of = rep(seq_along(parts), lengths(names)))
}

factor_rows <- function(values, coding, keeps_all, label) {
  levels <- coding$levels
  present <- which(!is.na(values))
  dummies <- Matrix::sparseMatrix(as.integer(values)[present], present, x = 1, dims = c(length(levels), length(values)))
  if (keeps_all || identical(coding$contrasts, "full")) {
    return(list(values = dummies, names = paste0(label, levels)))
  }
  contrasts <- stats::contrasts(values, sparse = TRUE)
  list(
    values = Matrix::crossprod(Matrix::Matrix(contrasts, sparse = TRUE), dummies),
    names = paste0(label, colnames(contrasts) %||% seq_len(ncol(contrasts)))
  )
}
