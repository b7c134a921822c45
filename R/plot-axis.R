# Axes: their numbers, their titles, and the axis along a path.

# An axis has plain numbers if all of its breaks but zero lie in this range, and otherwise powers of ten.
plain_numbers <- c(1e-4, 1e6)

axis_labels <- function(breaks) {
  sizes <- abs(breaks[!is.na(breaks) & breaks != 0])
  if (all(sizes >= plain_numbers[1L] & sizes <= plain_numbers[2L])) {
    mark <- if (getOption("OutDec") == ",") " " else ","
    return(vapply(breaks, format, "", big.mark = mark, scientific = FALSE, digits = 10L))
  }
  as.expression(lapply(breaks, as_power))
}

as_power <- function(value, digits = 3L) {
  if (is.na(value) || value == 0) {
    return(0)
  }
  parts <- as.numeric(strsplit(sprintf("%.*e", digits - 1L, value), "e", fixed = TRUE)[[1L]])
  if (parts[1L] == 1) bquote(10^.(parts[2L])) else bquote(.(parts[1L]) %*% 10^.(parts[2L]))
}

number_axis <- function(side, is_log = FALSE, ...) {
  scale <- getExportedValue("ggplot2", paste0("scale_", side, if (is_log) "_log10" else "_continuous"))
  scale(labels = axis_labels, guide = ggplot2::guide_axis(check.overlap = TRUE), ...)
}

logarithmic <- function(title) paste(title, "(logarithmic axis)")

penalty_subtitle <- function(fit, lambda) {
  if (length(lambda) > 1L) {
    return("Each response at its own penalty")
  }
  value <- axis_labels(signif(lambda, 3L))[[1L]]
  if (lambda == 0) "No penalty" else bquote(lambda == .(value) ~ .(sprintf("(%s scale)", fit$lambda.scale)))
}

# The horizontal axis of a plot along the path: which penalties it shows, and where.
path_axis <- function(fit, xvar) {
  shown <- which(xvar != "lambda" | fit$lambda > 0)
  if (length(shown) < 2L) {
    abort("unavailable", "This plot follows a path, and needs at least two positive penalties.")
  }
  at <- function(lambda) {
    switch(xvar,
      lambda = lambda,
      df = required_df(fit, lambda),
      norm = slope_norms(fit, lambda)
    )
  }
  title <- switch(xvar,
    lambda = bquote(lambda ~ .(sprintf("(%s scale, logarithmic axis)", fit$lambda.scale))),
    df = "Effective degrees of freedom", norm = "Length of the standardised slopes"
  )
  scale <- \(...) number_axis("x", xvar == "lambda", n.breaks = if (is.null(fit$outputs)) 7L else 4L, ...)
  list(xvar = xvar, shown = shown, x = unname(at(fit$lambda)[shown]), at = at, title = title, scale = scale)
}

# With only some of the penalties that it shows.
cut_axis <- function(axis, kept) replace(axis, c("shown", "x"), list(axis$shown[kept], axis$x[kept]))

# The upper axis of a plot along the path: degrees of freedom, or where slopes are set to zero, how many are not.
size_axis <- function(fit, axis) {
  ticks <- axis$shown[unique(round(seq(1, length(axis$shown), length.out = if (is.null(fit$outputs)) 9L else 4L)))]
  is_sparse <- fit$settings$alpha > 0
  sizes <- if (is_sparse) fit$nzero[ticks] else round(fit$df[ticks], 1L)
  if (axis$xvar != "lambda" || anyNA(sizes)) {
    return(ggplot2::waiver())
  }
  ggplot2::dup_axis(
    name = if (is_sparse) "Non-zero slopes" else "Effective degrees of freedom", breaks = fit$lambda[ticks],
    labels = axis_labels(signif(sizes, 3L))
  )
}
