# Whole numbers too long for R's own handling.

# bit64 keeps its integers in the bits of doubles, which only its own method can read. Doubles round those
# past 2^53, so there the original is kept as an attribute, for long_labels().
decode_integer64 <- function(values) {
  if (!inherits(values, "integer64")) {
    return(values)
  }
  with_context("data", "Reading integer64 values needs the bit64 package", loadNamespace("bit64"))
  # bit64 warns of that rounding, which is no worse than any other double's.
  doubles <- suppressWarnings(as.double(values))
  attributes(doubles) <- attributes(values)[intersect(names(attributes(values)), c("dim", "dimnames", "names"))]
  if (any(abs(doubles) >= 2^53, na.rm = TRUE)) attr(doubles, "integer64") <- values
  doubles
}

# factor() labels a double by 15 digits, and so merges longer identifiers. Where there are any, this gives
# the factor with each rounded label written in full, and otherwise NULL.
long_labels <- function(values) {
  is_long <- if (is.double(values) && !is.object(values)) abs(values) >= 1e15 & values == round(values)
  if (!any(is_long, na.rm = TRUE)) {
    return(NULL)
  }
  is_long <- which(is_long)
  exact <- attr(values, "integer64")
  labels <- digits <- as.character(values)
  digits[is_long] <- if (is.null(exact)) sprintf("%.0f", values[is_long]) else as.character(exact[is_long])
  is_rounded <- is_long[digits[is_long] != sprintf("%.0f", as.numeric(labels[is_long]))]
  labels[is_rounded] <- digits[is_rounded]
  factor(labels, unique(labels[order(values, digits, method = "radix")]))
}

# Puts such a factor in place of the column in each call like factor(id).
with_long_labels <- function(call, columns) {
  labellers <- c("factor", "as.factor", "ordered", "as.character", "strata")
  if (!is.call(call) || !any(labellers %in% all.names(call))) {
    return(call)
  }
  if (rlang::is_call(call, labellers, n = 1L) && is.name(call[[2L]])) {
    labels <- long_labels(columns[[as.character(call[[2L]])]])
    if (!is.null(labels)) call[[2L]] <- as.call(list(function() labels)) # strata() deparses its argument.
    return(call)
  }
  as.call(lapply(call, with_long_labels, columns))
}
