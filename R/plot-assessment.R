#' Plot an assessment
#'
#' * `"predicted"`, for numbers: the observed values against the held-out predictions, binned if there are more than
#'   20,000 rows. They should lie about the diagonal.
#' * `"calibration"`, for classes: the rows are put in up to ten groups by their predicted probability, and each group's
#'   observed share is drawn against its mean probability, with Wilson's 95% interval. Several classes get a panel each.
#'   For survival, the rows are put in four groups by their predicted risk, and each group's Kaplan-Meier curve is drawn
#'   with the mean of its predicted curves.
#' * `"roc"`, for classes: the ROC curve. Several classes get one each, against the rest.
#' * `"confusion"`, for classes: the confusion table, shaded by each observed class's share.
#'
#' @param x,object A result of [ridge_assess()].
#' @param type The name of a plot that this page lists. The default is the first that suits the response.
#' @inheritParams plot.ridge_path
#' @param ... For `plot()`, the arguments of `autoplot()`; otherwise it must be empty.
#' @return A ggplot. `plot()` draws it, and returns it invisibly.
#' @examples
#' set.seed(1)
#' plot(ridge_assess(cv_ridge(fat ~ ., tecator)))
#' plot(ridge_assess(cv_ridge(Species ~ ., iris, family = "multinomial")), type = "confusion")
#' @export
plot.ridge_assessment <- function(x, type = NULL, ...) draw(autoplot.ridge_assessment(x, type, ...))

#' @rdname plot.ridge_assessment
#' @exportS3Method ggplot2::autoplot
autoplot.ridge_assessment <- function(object, type = NULL, ..., main = NULL, xlab = NULL, ylab = NULL) {
  check_no_dots(...)
  if (is.null(object$predictions)) refuse_without_rows("This plot")
  plots <- assessment_of(object)$plots
  with_titles(plots[[check_choice(type %||% names(plots), "type", names(plots))]](object), main, xlab, ylab)
}

diagonal_line <- function() ggplot2::geom_abline(colour = "grey50", linetype = "dashed", linewidth = 0.4)

# Some of an assessment's measures, for a subtitle. `labels` are named by them.
measures_subtitle <- function(assessment, labels) {
  estimates <- assessment$measures$estimate[match(names(labels), assessment$measures$measure)]
  shown <- paste(labels, "=", vapply(estimates, format, "", digits = 3L))[!is.na(estimates)]
  if (is.null(assessment$measures$response) && length(shown) > 0L) paste(shown, collapse = ", ")
}

plot_predicted <- function(assessment) {
  columns <- lapply(assessment$predictions[c("predicted", "observed")], as.matrix)
  owner <- list(outputs = colnames(columns$observed))
  points <- function(k) data.frame(predicted = columns$predicted[, k], observed = columns$observed[, k])
  # Both axes get the same range, in each panel.
  corners <- by_panel(owner, function(k) {
    ends <- range(points(k), finite = TRUE)
    data.frame(predicted = ends, observed = ends)
  })
  new_plot(by_panel(owner, points), ggplot2::aes(.data$predicted, .data$observed)) +
    scatter_marks(owner, points) +
    diagonal_line() +
    ggplot2::geom_blank(data = corners) +
    panels(owner) +
    number_axis("x") +
    number_axis("y") +
    ggplot2::labs(
      x = "Held-out prediction", y = if (is.null(owner$outputs)) paste("Observed", assessment$response) else "Observed",
      subtitle = measures_subtitle(assessment, c(rmse = "RMSE", rsq = "R\u00b2"))
    ) +
    ggplot2::theme(aspect.ratio = 1, legend.position = "right")
}

plot_survival_calibration <- function(assessment) {
  curves <- assessment$calibration %||% abort(
    "unavailable", "This plot needs an event among the assessed rows, and a fit with its rows or of one penalty."
  )
  count <- max(curves$group)
  starts <- data.frame(group = seq_len(count), time = min(curves$time, 0), observed = 1, predicted = 1)
  curves <- rbind(starts, curves)
  labels <- paste0(seq_len(count), c(" (lowest)", character(max(count - 2L, 0L)), " (highest)")[seq_len(count)])
  curves$group <- factor(curves$group, seq_len(count), labels)
  kinds <- c("Observed (Kaplan-Meier)" = "solid", Predicted = "dashed")
  new_plot(curves, ggplot2::aes(.data$time, colour = .data$group)) +
    ggplot2::geom_step(ggplot2::aes(y = .data$observed, linetype = names(kinds)[1L]), linewidth = 0.6) +
    ggplot2::geom_line(ggplot2::aes(y = .data$predicted, linetype = names(kinds)[2L]), linewidth = 0.6) +
    ggplot2::scale_colour_manual(values = unname(palette[c("blue", "green", "orange", "vermilion")])) +
    ggplot2::scale_linetype_manual(values = kinds) +
    ggplot2::coord_cartesian(ylim = 0:1) +
    number_axis("x") +
    number_axis("y") +
    ggplot2::labs(
      x = "Time", y = "Survival", colour = "Risk group", linetype = NULL,
      subtitle = measures_subtitle(assessment, c(C = "C", calibration.slope = "calibration slope"))
    ) +
    ggplot2::theme(legend.position = "right")
}
