# Penalty matrices, as changes of coordinates. With P = U D U', the columns x U D^(-1/2) have a plain penalty, and
# those of P's null space have none.

# Each matrix, with the positions of its `columns`.
match_matrices <- function(matrices, design, blocks) {
  labels <- matrix_labels(matrices, "penalty.matrix")
  unknown <- setdiff(names(matrices), levels(blocks))
  if (length(unknown) > 0L) {
    abort("argument", "`penalty.matrix` names %s, but the blocks are %s.", quoted(unknown), quoted(levels(blocks)))
  }
  of_matrix <- function(k) {
    members <- if (is.null(names(matrices))) seq_along(blocks) else which(blocks == names(matrices)[k])
    columns <- members[matrix_positions(matrices[[k]], design$data$names[members], labels[k])]
    if (any(matrices[[k]][outer(blocks[columns], blocks[columns], `!=`)] != 0)) {
      abort("argument", "`penalty.matrix` must be zero between blocks, since each has a penalty of its own.")
    }
    lapply(split(seq_along(columns), blocks[columns], drop = TRUE), function(own) {
      list(columns = columns[own], matrix = unname(matrices[[k]][own, own, drop = FALSE]), label = labels[k])
    })
  }
  unlist(lapply(seq_along(matrices), of_matrix), recursive = FALSE, use.names = FALSE)
}

# A formula puts a matrix's name before those of its columns, so names that match nothing are not used.
matrix_positions <- function(matrix, names, label) {
  own <- matrix_names(matrix)
  found <- if (!is.null(own)) ifelse(own %in% names, match(own, names), match(backticked(own), names))
  if (identical(own, names) || (all(is.na(found)) && nrow(matrix) == length(names))) {
    return(seq_along(names))
  }
  if (all(is.na(found))) {
    abort(
      "argument", "`%s` must have a row for each of its %s, or be named by some of them, but has %s.", label,
      counted(length(names), "column"), counted(nrow(matrix), "row")
    )
  }
  if (anyNA(found) || anyDuplicated(found)) {
    abort(
      "argument", "`%s` must name columns of its own, each once, not %s.", label,
      quoted(own[is.na(found) | duplicated(found)])
    )
  }
  found
}

# Scaling to a unit diagonal keeps the digits of a matrix whose columns have different units. A diagonal below this
# share of the largest may be rounding, and is not scaled up further.
least_scaled_diagonal <- 1e-9

# The part's columns that its matrix does not couple stay as they are, with their `diagonal` as a factor. The slopes of
# the `coupled` ones are their `transform` times new coefficients, with these `factors`.
decompose_penalty <- function(part, factors, design) {
  is_kept <- is.finite(factors[part$columns])
  columns <- part$columns[is_kept]
  matrix <- part$matrix[is_kept, is_kept, drop = FALSE] * tcrossprod(sqrt(factors[columns]))
  diagonal <- diag(matrix)
  if (any(diagonal < -least_scaled_diagonal * max(abs(diagonal), 0))) refuse_indefinite(part$label, min(diagonal))
  is_coupled <- rowSums(matrix != 0 | t(matrix) != 0) > (diagonal != 0)
  result <- list(plain = columns[!is_coupled], diagonal = pmax(diagonal[!is_coupled], 0), coupled = columns[is_coupled])
  if (!any(is_coupled)) {
    return(result)
  }
  matrix <- matrix[is_coupled, is_coupled]
  scales <- sqrt(pmax(diag(matrix), least_scaled_diagonal * max(abs(matrix))))
  spaces <- engine_eigenspaces(
    matrix / tcrossprod(scales), list(label = part$label, positions = which(is_kept)[is_coupled])
  )
  null <- split_null_space(spaces$null / scales, result$coupled, design)
  transform <- cbind(null$identified, times_columns(spaces$range / scales, 1 / sqrt(spaces$values)))
  c(result, list(
    transform = qr.resid(qr(null$cancelling), transform),
    factors = rep(c(0, 1), c(ncol(null$identified), length(spaces$values)))
  ))
}

refuse_indefinite <- function(label, least) {
  abort("argument", "`%s` must be positive semi-definite, but has %s on its diagonal.", label, format(least))
}

# An unpenalised direction in which the columns cancel, as those of a factor's levels or of normalised spectra do, would
# be a column of rounding errors. The slopes are kept orthogonal to such `cancelling` directions.
split_null_space <- function(null, columns, design) {
  if (ncol(null) == 0L) {
    return(list(identified = null, cancelling = null))
  }
  summary <- design$summary %||% design$moments
  moments <- lapply(moments_of(list(summary = summary))[c("mean", "sd")], `[`, columns)
  centre <- design$is_centred * moments$mean
  images <- if (is.null(design$summary)) {
    weights <- design$data$weights %||% 1
    values <- engine_predict(select_columns(design$data$x, columns), -drop(centre %*% null), null)
    replace(values, weights == 0, 0) * sqrt(weights / mean(weights) / nrow(values))
  } else {
    spread <- summary$scatter[, columns, drop = FALSE] %*% (null / summary$units[columns]) / sqrt(summary$weight)
    rbind(spread, (moments$mean - centre) %*% null)
  }
  parts <- svd(images, nu = 0L, nv = ncol(null))
  directions <- null %*% parts$v
  sizes <- colSums(directions^2 * (moments$sd^2 + (moments$mean - centre)^2))
  is_identified <- c(parts$d, numeric(ncol(null) - length(parts$d)))^2 > span_tolerance * sizes
  list(identified = directions[, is_identified, drop = FALSE], cancelling = directions[, !is_identified, drop = FALSE])
}
