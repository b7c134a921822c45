# The slopes at one penalty: as points or a forest plot, as a curve, or as bars.

# So many names stay legible down an axis: of one panel, and of several.
max_named_slopes <- c(one = 30L, several = 12L)

# So many characters fit along an axis without rotating them.
max_unrotated_width <- 50L

plot_coefficients <- function(fit, lambda, style) {
  slopes <- slope_table(fit, lambda)
  style <- check_choice(style %||% coefficient_style(fit, lambda), "style", c("points", "curve", "bars"))
  drawn <- switch(style, points = plot_points, curve = plot_slope_curve, bars = plot_bars)(fit, slopes, lambda)
  intervals <- if (!all(is.na(slopes$lower))) {
    paste(
      if (style == "curve") "The band shows" else "Lines are", "95%", if (lambda > 0) "posterior" else "confidence",
      "intervals."
    )
  }
  drawn$plot + ggplot2::labs(
    subtitle = penalty_subtitle(fit, lambda), caption = plot_caption(c(drawn$notes, intervals))
  )
}

coefficient_style <- function(fit, lambda) {
  is_least_squares <- all(lambda == 0) && family_of(fit$settings)$is_least_squares && is.null(fit$outputs)
  if (has_ordered_columns(fit)) {
    "curve"
  } else if (is_least_squares && length(fit$predictors) <= max_named_slopes[["one"]]) {
    "bars"
  } else {
    "points"
  }
}

# Each panel's slopes with their limits, on the scale of `x`.
slope_table <- function(fit, lambda) {
  slopes <- solve_at(fit, lambda)$beta
  count <- nrow(slopes)
  limits <- matrix(NA_real_, length(slopes), 2L)
  if (has_inference(fit) && length(lambda) == 1L) {
    model <- model_at(fit, lambda, "The plot of coefficients")
    is_slope <- c(if (fit$settings$intercept) FALSE, rep(TRUE, count))
    limits <- unname(coefficient_limits(model, estimates_at(fit, lambda), 0.95))[is_slope, , drop = FALSE]
  }
  by_panel(fit, function(k) {
    own <- (k - 1L) * count + seq_len(count)
    data.frame(
      term = fit$predictors, column = seq_len(count), estimate = unname(slopes[, k]), lower = limits[own, 1L],
      upper = limits[own, 2L]
    )
  })
}

slope_columns <- c("estimate", "lower", "upper")

# The `slopes` of the columns that can be named, with each one's `position`; and `notes` on those that are left out.
largest_slopes <- function(fit, slopes, sizes) {
  count <- length(fit$predictors)
  totals <- as.vector(rowsum((slopes$estimate * sizes[slopes$column])^2, slopes$column))
  selected <- if (!is_ridge(fit$settings)) which(totals > 0)
  candidates <- selected %or% seq_len(count)
  most <- max_named_slopes[[if (is.null(fit$outputs)) "one" else "several"]]
  shown <- utils::head(candidates[order(-totals[candidates])], most)
  slopes$position <- factor(slopes$column, shown)
  list(slopes = slopes[!is.na(slopes$position), ], notes = c(
    if (!is.null(selected)) sprintf("%d of %s selected.", length(selected), counted(count, "predictor")),
    if (length(candidates) > most) sprintf("The %d largest of %s.", most, counted(length(candidates), "slope"))
  ))
}

plot_points <- function(fit, slopes, lambda) {
  ratio <- family_of(fit$settings)$ratio_label
  steps <- moments_of(fit)$sd[seq_along(fit$predictors)]
  # A ratio compares the two values of a column that has no others, such as a factor's level and its reference.
  is_two_valued <- !is.null(ratio) & has_two_values(fit)
  steps[is_two_valued] <- (column_ranges(fit) %*% c(-1, 1))[is_two_valued]
  if (!fit$settings$standardize) steps[] <- 1
  largest <- largest_slopes(fit, slopes, steps)
  slopes <- largest$slopes
  slopes[slope_columns] <- slopes[slope_columns] * steps[slopes$column]
  if (is.null(fit$outputs)) slopes$position <- factor(slopes$column, slopes$column[order(-slopes$estimate)])
  if (!is.null(ratio)) slopes[slope_columns] <- exp(slopes[slope_columns])
  columns <- rev(levels(slopes$position))
  plot <- new_plot(slopes, ggplot2::aes(.data$estimate, .data$position)) +
    ggplot2::geom_vline(xintercept = as.numeric(!is.null(ratio)), colour = "grey50", linewidth = 0.3) +
    ggplot2::geom_linerange(
      ggplot2::aes(xmin = .data$lower, xmax = .data$upper), colour = palette[["blue"]], na.rm = TRUE
    ) +
    ggplot2::geom_point(colour = palette[["blue"]], size = if (is.null(fit$outputs)) 2 else 1.5) +
    ggplot2::scale_y_discrete(limits = columns, labels = fit$predictors[as.integer(columns)]) +
    ggplot2::labs(x = if (is.null(ratio)) slope_title(fit) else logarithmic(ratio), y = NULL) +
    panels(fit, free = "free_x") +
    number_axis("x", is_log = !is.null(ratio), n.breaks = if (is.null(fit$outputs)) 6L else 4L)
  units <- if (!is.null(ratio) && fit$settings$standardize && !all(is_two_valued[slopes$column])) {
    paste0(
      "For one standard deviation", if (any(is_two_valued[slopes$column])) ", or between a column's two values", "."
    )
  }
  list(plot = plot, notes = c(largest$notes, units))
}

slope_title <- function(fit) if (fit$settings$standardize) "Standardised coefficient" else "Coefficient"

plot_slope_curve <- function(fit, slopes, lambda) {
  if (length(fit$predictors) < 2L) abort("unavailable", "A curve needs at least two slopes.")
  axis <- column_axis(fit$predictors)
  slopes$place <- axis$places[slopes$column]
  band <- if (!all(is.na(slopes$lower))) {
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper), fill = palette[["blue"]], alpha = 0.2, na.rm = TRUE
    )
  }
  plot <- new_plot(slopes, ggplot2::aes(.data$place, .data$estimate)) +
    band +
    zero_line() +
    ggplot2::geom_line(colour = palette[["blue"]], linewidth = 0.6) +
    axis$scale +
    number_axis("y") +
    ggplot2::labs(x = axis$title, y = "Coefficient") +
    panels(fit, free = "free_y")
  list(plot = plot)
}

plot_bars <- function(fit, slopes, lambda) {
  largest <- largest_slopes(fit, slopes, moments_of(fit)$sd)
  bars <- largest$slopes
  bars$position <- factor(bars$column)
  names <- fit$predictors[as.integer(levels(bars$position))]
  is_tested <- all(lambda == 0) && !all(is.na(bars$lower))
  verdicts <- c("Significant at 5%", "Not significant")
  is_significant <- (bars$lower > 0 | bars$upper < 0) %in% TRUE
  bars$verdict <- factor(verdicts[1L + (is_tested & !is_significant)], verdicts)
  is_crowded <- sum(nchar(names, "width")) * min(nlevels(bars$output), 3L) > max_unrotated_width
  plot <- new_plot(bars, ggplot2::aes(.data$position, .data$estimate)) +
    ggplot2::geom_col(ggplot2::aes(fill = .data$verdict), width = 0.75, show.legend = is_tested) +
    ggplot2::geom_linerange(ggplot2::aes(ymin = .data$lower, ymax = .data$upper), colour = "grey20", na.rm = TRUE) +
    # A bar too short to show its colour still gets its mark.
    ggplot2::geom_point(
      data = bars[bars$verdict == verdicts[2L], ], shape = 21L, fill = palette[["orange"]], size = 2.5
    ) +
    zero_line() +
    ggplot2::scale_fill_manual(values = stats::setNames(palette[c("sky", "orange")], verdicts), drop = FALSE) +
    ggplot2::scale_x_discrete(labels = names, guide = ggplot2::guide_axis(angle = if (is_crowded) 45 else 0)) +
    number_axis("y") +
    ggplot2::labs(x = NULL, y = "Coefficient", fill = NULL) +
    panels(fit, free = "free_y")
  list(plot = plot, notes = largest$notes)
}
