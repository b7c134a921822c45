# Plots of the model at one penalty.

plot_coefficients <- function(fit, lambda) {
  slopes <- solve_at(fit, lambda)$beta
  count <- nrow(slopes)
  limits <- matrix(NA_real_, count, 2L)
  if (has_inference(fit)) {
    model <- model_at(fit, lambda, "The plot of coefficients")
    limits <- unname(utils::tail(coefficient_limits(model, estimates_at(fit, lambda), 0.95), count))
  }
  is_cut <- count > 120L
  shown <- if (is_cut) order(-rowSums(standardised_slopes(fit, slopes)^2))[1:40] else seq_len(count)
  bars <- by_panel(fit, function(k) {
    data.frame(
      term = fit$predictors[shown], position = factor(seq_along(shown)), estimate = unname(slopes[shown, k]),
      lower = limits[shown, 1L], upper = limits[shown, 2L]
    )
  })
  is_tested <- all(lambda == 0) && !all(is.na(bars$lower))
  verdicts <- c("Significant at 5%", "Not significant")
  is_significant <- (bars$lower > 0 | bars$upper < 0) %in% TRUE
  bars$verdict <- factor(verdicts[1L + (is_tested & !is_significant)], verdicts)
  notes <- c(
    if (is_cut) sprintf("The 40 largest of %s, by standardised size.", counted(count, "coefficient")),
    if (!all(is.na(bars$lower))) sprintf("Lines are 95%% %s intervals.", if (lambda > 0) "posterior" else "confidence")
  )
  is_crowded <- length(shown) > 40L
  named <- seq(1L, length(shown), by = if (is_crowded) ceiling(length(shown) / 25) else 1L)
  new_plot(bars, ggplot2::aes(.data$position, .data$estimate)) +
    ggplot2::geom_col(ggplot2::aes(fill = .data$verdict), width = 0.75, show.legend = is_tested) +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      colour = "grey20", linewidth = if (is_crowded) 0.2 else 0.5, na.rm = TRUE
    ) +
    # A bar too short to show its colour still gets its mark.
    ggplot2::geom_point(
      data = bars[bars$verdict == verdicts[2L], ], shape = 21L, fill = palette[["orange"]],
      size = if (is_crowded) 1 else 2.5
    ) +
    zero_line() +
    ggplot2::scale_fill_manual(values = stats::setNames(palette[c("sky", "orange")], verdicts), drop = FALSE) +
    ggplot2::scale_x_discrete(
      breaks = as.character(named), labels = bars$term[named],
      guide = ggplot2::guide_axis(
        angle = if (sum(nchar(bars$term[named], "width")) * min(ncol(slopes), 3L) > 50L) 45 else 0
      )
    ) +
    ggplot2::labs(
      x = NULL, y = "Coefficient", fill = NULL, subtitle = penalty_subtitle(fit, lambda),
      caption = paste(notes, collapse = " ")
    )
}

plot_residuals <- function(fit, lambda) {
  purpose <- "The plot of residuals"
  rows <- rows_of(fit, purpose)
  type <- if (is_least_squares(fit$settings)) "deviance" else residual_types(fit)[1L]
  by_output <- function(values) matrix(values, rows$x$nrow)[positive_rows(rows), , drop = FALSE]
  fitted <- by_output(linear_predictor(fit, rows, lambda))
  residuals <- by_output(residuals_at(fit, lambda, type, purpose))
  points <- function(k) data.frame(fitted = fitted[, k], residual = residuals[, k])
  data <- by_panel(fit, points)
  sampled <- unique(round(seq(1, nrow(fitted), length.out = 20000L)))
  # No robust steps: the trend must follow the mean of skewed residuals.
  trend <- by_panel(fit, function(k) as.data.frame(stats::lowess(fitted[sampled, k], residuals[sampled, k], iter = 0L)))
  marks <- if (nrow(fitted) > 20000L) {
    list(
      ggplot2::geom_tile(ggplot2::aes(fill = .data$rows), by_panel(fit, function(k) count_in_cells(points(k), 80L))),
      ggplot2::scale_fill_viridis_c(option = "mako", direction = -1, end = 0.9, name = "Rows")
    )
  } else {
    ggplot2::geom_point(colour = palette[["blue"]], alpha = min(0.8, 25 / sqrt(nrow(data))))
  }
  new_plot(data, ggplot2::aes(.data$fitted, .data$residual)) +
    marks +
    zero_line() +
    ggplot2::geom_line(ggplot2::aes(.data$x, .data$y), trend, colour = palette[["vermilion"]], linewidth = 0.8) +
    ggplot2::labs(
      x = if (is_least_squares(fit$settings)) "Fitted value" else "Linear predictor",
      y = if (is_least_squares(fit$settings) && is.null(rows$weights)) "Residual" else sprintf("Residual (%s)", type),
      subtitle = penalty_subtitle(fit, lambda)
    ) +
    ggplot2::theme(legend.position = "right")
}

# The centres of the occupied cells of a square grid, and the rows in each.
count_in_cells <- function(data, side) {
  edges <- lapply(data, function(values) seq(min(values), max(values), length.out = side + 1L))
  cells <- Map(findInterval, data, edges, all.inside = TRUE)
  grid <- expand.grid(lapply(edges, function(edge) (edge[-1L] + edge[-length(edge)]) / 2))
  grid$rows <- tabulate(cells[[1L]] + side * (cells[[2L]] - 1L), side^2)
  grid[grid$rows > 0L, ]
}
