# The plots of an assessment of classes.

# Each class's predicted probability and observed share, by rows(k); and the `owner` of the panels. Of two classes, only
# the second is drawn.
class_outcomes <- function(assessment) {
  predictions <- assessment$predictions
  predicted <- as.matrix(predictions$predicted)
  observed <- predictions$observed
  classes <- colnames(predicted)
  rows <- function(k) {
    share <- if (is.factor(observed)) as.integer(observed) == k + is.null(classes) else as.matrix(observed)[, k]
    data.frame(predicted = predicted[, k], observed = share + 0, weight = predictions$weight %||% 1)
  }
  list(rows = rows, owner = list(outputs = classes, levels = classes))
}

unit_square <- function() {
  ticks <- function(scale) scale(breaks = 0:4 / 4, labels = c("0", "0.25", "0.5", "0.75", "1"))
  list(ticks(ggplot2::scale_x_continuous), ticks(ggplot2::scale_y_continuous), ggplot2::coord_fixed(1, 0:1, 0:1))
}

# A group needs about so many rows for its share to mean much.
calibration_groups <- list(most = 10L, rows = 15L)

plot_calibration <- function(assessment) {
  outcomes <- class_outcomes(assessment)
  groups <- by_panel(outcomes$owner, \(k) calibration_points(outcomes$rows(k)))
  class <- if (is.null(outcomes$owner$outputs)) sprintf(" of \"%s\"", colnames(assessment$confusion)[2L])
  new_plot(groups, ggplot2::aes(.data$predicted, .data$observed)) +
    diagonal_line() +
    ggplot2::geom_line(colour = palette[["blue"]], alpha = 0.5) +
    ggplot2::geom_pointrange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper), colour = palette[["blue"]], size = 0.3
    ) +
    unit_square() +
    panels(outcomes$owner) +
    ggplot2::labs(
      x = paste0("Predicted probability", class), y = "Observed share", caption = "Bars are 95% intervals.",
      subtitle = measures_subtitle(assessment, c(calibration.intercept = "Intercept", calibration.slope = "slope"))
    )
}

calibration_points <- function(rows) {
  count <- min(max(nrow(rows) %/% calibration_groups$rows, 2L), calibration_groups$most)
  weights <- rows$weight
  sums <- rowsum(cbind(rows$predicted, rows$observed, 1, weights) * weights, quantile_groups(rows$predicted, count))
  share <- sums[, 2L] / sums[, 3L]
  # Weights count the trials of proportions. Otherwise they give an effective number of rows.
  size <- if (all(rows$observed %in% 0:1)) sums[, 3L]^2 / sums[, 4L] else sums[, 3L]
  z2 <- stats::qchisq(0.95, 1L)
  middle <- (share * size + z2 / 2) / (size + z2)
  half <- sqrt(z2 * (pmax(share * (1 - share), 0) * size + z2 / 4)) / (size + z2)
  data.frame(predicted = sums[, 1L] / sums[, 3L], observed = share, lower = middle - half, upper = middle + half)
}

# More corners than this cannot be seen.
max_roc_points <- 2000L

plot_roc <- function(assessment) {
  outcomes <- class_outcomes(assessment)
  curve <- function(k) {
    rows <- outcomes$rows(k)
    counts <- rbind(0, rowsum(cbind(1 - rows$observed, rows$observed) * rows$weight, -rows$predicted))
    shown <- unique(round(seq(1, nrow(counts), length.out = max_roc_points)))
    rate <- \(counts) unname(cumsum(counts)[shown]) / sum(counts)
    data.frame(false = rate(counts[, 1L]), true = rate(counts[, 2L]))
  }
  curves <- stats::na.omit(by_panel(outcomes$owner, curve))
  if (nrow(curves) == 0L) abort("unavailable", "An ROC curve needs rows of two classes.")
  new_plot(curves, ggplot2::aes(.data$false, .data$true)) +
    diagonal_line() +
    ggplot2::geom_path(colour = palette[["blue"]], linewidth = 0.8) +
    unit_square() +
    panels(outcomes$owner) +
    ggplot2::labs(x = "1 - specificity", y = "Sensitivity", subtitle = measures_subtitle(assessment, c(auc = "AUC")))
}

# So many classes leave room for the counts in the cells.
max_counted_classes <- 20L

plot_confusion <- function(assessment) {
  table <- assessment$confusion
  cells <- as.data.frame(table, responseName = "count")
  totals <- colSums(table)[as.integer(cells$observed)]
  cells$share <- ifelse(totals > 0, cells$count / totals, 0)
  counts <- if (ncol(table) <= max_counted_classes) {
    ggplot2::geom_text(
      ggplot2::aes(label = trimws(formatC(.data$count, 3L, format = "fg", big.mark = ","))),
      colour = ifelse(cells$share > 0.6, "white", "black"), size = if (ncol(table) > 10L) 2.5 else 4
    )
  }
  is_crowded <- sum(nchar(colnames(table), "width")) > max_unrotated_width / 2
  new_plot(cells, ggplot2::aes(.data$observed, .data$predicted, fill = .data$share)) +
    ggplot2::geom_tile(colour = "white") +
    counts +
    ggplot2::scale_fill_gradient(low = "grey96", high = palette[["blue"]], limits = 0:1) +
    ggplot2::scale_x_discrete(guide = ggplot2::guide_axis(angle = if (is_crowded) 45 else 0, check.overlap = TRUE)) +
    ggplot2::scale_y_discrete(limits = rev(rownames(table)), guide = ggplot2::guide_axis(check.overlap = TRUE)) +
    ggplot2::coord_fixed() +
    ggplot2::labs(
      x = "Observed class", y = "Predicted class", fill = "Share of the\nobserved class",
      subtitle = measures_subtitle(assessment, c(class = "Share misclassified"))
    ) +
    ggplot2::theme(panel.grid.major = ggplot2::element_blank(), legend.position = "right")
}
