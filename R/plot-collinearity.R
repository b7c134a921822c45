# Beyond this a cell is dark enough to need white text.
strong_correlation <- 0.7

# So many names fit along an axis.
max_named_columns <- 30L

#' @rdname plot.ridge_path
#' @exportS3Method ggplot2::autoplot
autoplot.ridge_collinearity <- function(object, label = ncol(object$correlation) <= 12L, ..., cluster = TRUE,
                                        main = NULL, xlab = NULL, ylab = NULL) {
  check_no_dots(...)
  varying <- !is.na(object$vif)
  correlation <- object$correlation[varying, varying, drop = FALSE]
  count <- ncol(correlation)
  if (count < 2L) abort("unavailable", "A map of correlations needs two columns that vary.")
  if (check_flag(cluster, "cluster")) {
    clustered <- stats::hclust(stats::as.dist(1 - correlation), "average")$order
    correlation <- correlation[clustered, clustered]
  }
  below <- which(lower.tri(correlation), arr.ind = TRUE, useNames = FALSE)
  cells <- data.frame(row = below[, 1L], column = below[, 2L], correlation = correlation[below])

  # Enough decimals to tell nearly collinear columns apart, and from 1.
  closest <- min(1 - abs(cells$correlation))
  decimals <- min(max(2, ceiling(-log10(closest))), if (count <= 8L) 5 else 3)
  most <- ifelse(abs(cells$correlation) > 1 - 1e-12, 1, 1 - 10^-decimals)
  cells$shown <- pmax(pmin(cells$correlation, most), -most)
  values <- if (check_flag(label, "label")) {
    ggplot2::geom_text(
      ggplot2::aes(label = formatC(.data$shown, decimals, format = "f")),
      colour = ifelse(abs(cells$correlation) > strong_correlation, "white", "black"), size = 3
    )
  }
  # Where all share a sign and are strong, the full scale would paint them one colour.
  colours <- if (min(cells$correlation) > strong_correlation) {
    ggplot2::scale_fill_gradient(low = palette[["sky"]], high = "#003350")
  } else {
    ggplot2::scale_fill_gradient2(low = palette[["vermilion"]], high = palette[["blue"]], limits = c(-1, 1))
  }
  named <- function(positions) positions[seq(1L, count - 1L, by = ceiling((count - 1L) / max_named_columns))]
  columns <- named(seq_len(count - 1L))
  rows <- named(seq(2L, count))
  plot <- new_plot(cells, ggplot2::aes(.data$column, .data$row, fill = .data$correlation)) +
    ggplot2::geom_tile(colour = if (count <= max_named_columns) "white" else NA) +
    values +
    colours +
    ggplot2::scale_x_continuous(
      breaks = columns, labels = colnames(correlation)[columns], expand = c(0, 0),
      guide = ggplot2::guide_axis(angle = 45)
    ) +
    ggplot2::scale_y_reverse(breaks = rows, labels = colnames(correlation)[rows], expand = c(0, 0)) +
    ggplot2::labs(x = NULL, y = NULL, fill = "Correlation") +
    ggplot2::theme(panel.grid.major = ggplot2::element_blank(), legend.position = "right")
  with_titles(plot, main, xlab, ylab)
}
