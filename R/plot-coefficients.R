# The slopes at one penalty.

# What stays legible at the usual width of a figure: bars in all; bars that each have a name; names on an axis with
# more bars than that; and characters in names that are not rotated.
max_bars <- 120L
max_named_bars <- 40L
crowded_axis_labels <- 25L
max_unrotated_width <- 50L

plot_coefficients <- function(fit, lambda) {
  models <- solve_at(fit, lambda)
  slopes <- models$beta
  count <- nrow(slopes)
  limits <- matrix(NA_real_, length(slopes), 2L)
  if (has_inference(fit) && length(lambda) == 1L) {
    model <- model_at(fit, lambda, "The plot of coefficients")
    is_slope <- c(if (fit$settings$intercept) FALSE, rep(TRUE, count))
    limits <- unname(coefficient_limits(model, estimates_at(fit, lambda), 0.95))[is_slope, , drop = FALSE]
  }
  selected <- if (!is_ridge(fit$settings)) unname(nonzero_slopes(fit, lambda, models)[[1L]])
  shown <- if (length(selected) > 0L) selected else seq_len(count)
  is_cut <- length(shown) > max_bars
  if (is_cut) shown <- order(-rowSums(standardised_slopes(fit, slopes)^2))[seq_len(max_named_bars)]
  bars <- by_panel(fit, function(k) {
    data.frame(
      term = fit$predictors[shown], position = factor(seq_along(shown)), estimate = unname(slopes[shown, k]),
      lower = limits[(k - 1L) * count + shown, 1L], upper = limits[(k - 1L) * count + shown, 2L]
    )
  })
  is_tested <- all(lambda == 0) && !all(is.na(bars$lower))
  verdicts <- c("Significant at 5%", "Not significant")
  is_significant <- (bars$lower > 0 | bars$upper < 0) %in% TRUE
  bars$verdict <- factor(verdicts[1L + (is_tested & !is_significant)], verdicts)
  notes <- c(
    if (!is.null(selected)) sprintf("%d of %s selected.", length(selected), counted(count, "predictor")),
    if (is_cut) sprintf("The %d largest of %s, by standardised size.", max_named_bars, counted(count, "coefficient")),
    if (!all(is.na(bars$lower))) sprintf("Lines are 95%% %s intervals.", if (lambda > 0) "posterior" else "confidence")
  )
  is_crowded <- length(shown) > max_named_bars
  named <- seq(1L, length(shown), by = if (is_crowded) ceiling(length(shown) / crowded_axis_labels) else 1L)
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
        angle = if (sum(nchar(bars$term[named], "width")) * min(ncol(slopes), 3L) > max_unrotated_width) 45 else 0
      )
    ) +
    ggplot2::labs(
      x = NULL, y = "Coefficient", fill = NULL, subtitle = penalty_subtitle(fit, lambda),
      caption = paste(notes, collapse = " ")
    )
}
