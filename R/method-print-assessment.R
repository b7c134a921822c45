#' @export
print.ridge_assessment <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  check_print_dots(...)
  print_call(x$call)
  cat(x$model, strwrap(describe_assessment(x, digits)), "", sep = "\n")
  table <- utils::head(x$measures, print_limits$values)
  # The measures have different units, so each is rounded by itself.
  table$estimate <- vapply(table$estimate, format, "", digits = digits)
  table$std.error <- vapply(table$std.error, format, "", digits = max(digits - 1L, 1L))
  print(table, row.names = FALSE)
  print_omitted(nrow(x$measures) - nrow(table), "$measures")
  if (!is.null(x$confusion) && ncol(x$confusion) <= print_limits$columns) {
    cat("\n")
    print(x$confusion, digits = digits)
  }
  notes <- describe_unassessed(x)
  if (length(notes) > 0L) cat("", strwrap(notes), sep = "\n")
  invisible(x)
}

describe_assessment <- function(x, digits) {
  if (is.null(x$choices)) {
    penalty <- if (length(x$lambda) > 1L) {
      "each response's lambda"
    } else {
      paste("lambda =", format(x$lambda, digits = digits))
    }
    return(sprintf("Tested on %s, at %s:", counted(x$nobs, "new row"), penalty))
  }
  sprintf(
    "Nested in %s, with %s%s chosen again without each fold (%s):", x$scheme, x$s,
    paste(c("", x$also), collapse = " and "), counted(x$nobs, "prediction")
  )
}

describe_unassessed <- function(x) {
  counts <- x$left.out
  if (is.null(x$choices)) {
    return(if (counts[["rows"]] > 0) sprintf("Left out: %s.", counted(counts[["rows"]], "incomplete row")))
  }
  c(
    describe_left_out(counts["rows"]),
    if (counts[["folds"]] > 0) {
      sprintf(
        "Left out: %s without which no penalty could be chosen, or with no row to test.",
        counted(counts[["folds"]], "fold")
      )
    },
    if (is.null(x$predictions)) "The data were read in chunks, so only their squared errors are known."
  )
}
