# Plots of the model at one penalty.

plot_coefficients <- function(fit, lambda) {
  model <- at_penalty(decompose(fit, "The plot of coefficients"), lambda)
  estimates <- estimates_at(fit, lambda)
  slopes <- seq_len(nrow(fit$beta)) + model$intercept
  limits <- coefficient_limits(model, estimates, 0.95)[slopes, , drop = FALSE]
  bars <- data.frame(
    term = rownames(fit$beta), estimate = unname(estimates[slopes]),
    lower = unname(limits[, 1L]), upper = unname(limits[, 2L])
  )
  is_cut <- nrow(bars) > 120L
  if (is_cut) bars <- bars[order(-abs(standardised_slopes(fit, as.matrix(bars$estimate))))[1:40], ]
  bars$position <- factor(seq_len(nrow(bars)))
  is_tested <- lambda == 0 && !all(is.na(bars$lower))
  verdicts <- c("Significant at 5%", "Not significant")
  is_significant <- (bars$lower > 0 | bars$upper < 0) %in% TRUE
  bars$verdict <- factor(verdicts[1L + (is_tested & !is_significant)], verdicts)
  notes <- c(
    if (is_cut) sprintf("The 40 largest of %s, by standardised size.", counted(length(slopes), "coefficient")),
    if (!all(is.na(bars$lower))) sprintf("Lines are 95%% %s intervals.", if (lambda > 0) "posterior" else "confidence")
  )
  is_crowded <- nrow(bars) > 40L
  named <- seq(1L, nrow(bars), by = if (is_crowded) ceiling(nrow(bars) / 25) else 1L)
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
      guide = ggplot2::guide_axis(angle = if (sum(nchar(bars$term[named], "width")) > 50L) 45 else 0)
    ) +
    ggplot2::labs(
      x = NULL, y = "Coefficient", fill = NULL, subtitle = penalty_subtitle(fit, lambda),
      caption = paste(notes, collapse = " ")
    )
}

plot_residuals <- function(fit, lambda) {
  purpose <- "The plot of residuals"
  rows <- rows_of(fit, purpose)
  data <- data.frame(
    fitted = as.vector(linear_predictor(fit, rows, lambda)),
    residual = as.vector(residuals_at(fit, lambda, "deviance", purpose))
  )
  if (!is.null(rows$weights)) data <- data[rows$weights > 0, ]
  trend <- as.data.frame(stats::lowess(data[unique(round(seq(1, nrow(data), length.out = 20000L))), ]))
  marks <- if (nrow(data) > 20000L) {
    list(
      ggplot2::geom_tile(ggplot2::aes(fill = .data$rows), count_in_cells(data, 80L)),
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
      x = "Fitted value", y = if (is.null(rows$weights)) "Residual" else "Weighted residual",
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
