# The residuals at one penalty.

# More points would hide each other and be slow to draw. They are counted in cells about the size of a point instead.
max_points <- 20000L
cells_per_side <- 80L

plot_residuals <- function(fit, lambda) {
  purpose <- "The plot of residuals"
  rows <- rows_of(fit, purpose)
  family <- family_of(fit$settings)
  type <- family$plotted_residuals
  by_output <- function(values) matrix(values, rows$x$nrow)[positive_rows(rows), , drop = FALSE]
  fitted <- by_output(linear_predictor(fit, rows, lambda))
  residuals <- by_output(residuals_at(fit, lambda, type, purpose))
  points <- function(k) data.frame(fitted = fitted[, k], residual = residuals[, k])
  data <- by_panel(fit, points)
  sampled <- unique(round(seq(1, nrow(fitted), length.out = max_points)))
  # No robust steps: the trend must follow the mean of skewed residuals.
  trend <- by_panel(fit, function(k) as.data.frame(stats::lowess(fitted[sampled, k], residuals[sampled, k], iter = 0L)))
  new_plot(data, ggplot2::aes(.data$fitted, .data$residual)) +
    scatter_marks(fit, points) +
    zero_line() +
    ggplot2::geom_line(ggplot2::aes(.data$x, .data$y), trend, colour = palette[["vermilion"]], linewidth = 0.8) +
    ggplot2::labs(
      x = family$link_label,
      y = if (family$is_least_squares && is.null(rows$weights)) "Residual" else sprintf("Residual (%s)", type),
      subtitle = penalty_subtitle(fit, lambda)
    ) +
    ggplot2::theme(legend.position = "right")
}

# The layers for each panel's `points(k)`, a data frame of two columns.
scatter_marks <- function(fit, points) {
  rows <- nrow(points(1L))
  if (rows <= max_points) {
    alpha <- min(0.8, 25 / sqrt(rows * length(panel_outputs(fit))))
    return(ggplot2::geom_point(colour = palette[["blue"]], alpha = alpha))
  }
  list(
    ggplot2::geom_tile(ggplot2::aes(fill = .data$rows), by_panel(fit, \(k) count_in_cells(points(k), cells_per_side))),
    ggplot2::scale_fill_viridis_c(option = "mako", direction = -1, end = 0.9, name = "Rows")
  )
}

# The centres of the occupied cells of a square grid, and the rows in each.
count_in_cells <- function(data, side) {
  edges <- lapply(data, function(values) seq(min(values), max(values), length.out = side + 1L))
  cells <- Map(findInterval, data, edges, all.inside = TRUE)
  grid <- expand.grid(lapply(edges, function(edge) (edge[-1L] + edge[-length(edge)]) / 2))
  grid$rows <- tabulate(cells[[1L]] + side * (cells[[2L]] - 1L), side^2)
  grid[grid$rows > 0L, ]
}
