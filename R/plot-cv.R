# The error curve of a cross-validation.

# An error that grows more than this along the path would flatten the minimum on a linear axis.
max_linear_error_ratio <- 10

# A plot of errors `cvm`, on a logarithmic axis if they are steep.
new_error_plot <- function(data, mapping, title) {
  is_steep <- min(data$cvm) > 0 && max(data$cvm) > max_linear_error_ratio * min(data$cvm)
  # A lower limit that nears zero would run off a logarithmic axis.
  if (is_steep) data$cvlo <- pmax(data$cvlo, min(data$cvm) / 4)
  new_plot(data, mapping) + number_axis("y", is_steep) + ggplot2::labs(
    y = if (is_steep) logarithmic(title) else unname(title)
  )
}

plot_curve <- function(cv, axis) {
  owner <- if (is.matrix(cv$cvm)) cv$fit
  curve <- function(k) {
    data.frame(x = axis$x, lapply(cv[c("cvm", "cvlo", "cvup")], function(values) as.matrix(values)[axis$shown, k]))
  }
  data <- by_panel(owner, curve)
  choices <- c("lambda.min", "lambda.1se")
  chosen <- by_panel(owner, function(k) {
    position <- match(cv$index[, k], axis$shown)
    cbind(curve(k)[position, ], choice = factor(choices, choices))[!is.na(position), ]
  })
  band <- if (!anyNA(data$cvlo)) {
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$cvlo, ymax = .data$cvup), fill = palette[["blue"]], alpha = 0.2)
  }
  new_error_plot(data, ggplot2::aes(.data$x, .data$cvm), cv$name) +
    band +
    ggplot2::geom_line(colour = palette[["blue"]], linewidth = 0.8) +
    ggplot2::geom_vline(ggplot2::aes(xintercept = .data$x, linetype = .data$choice), chosen, colour = "grey30") +
    ggplot2::geom_point(data = chosen, colour = palette[["vermilion"]], size = 2) +
    ggplot2::scale_linetype_manual(values = c(lambda.min = "dashed", lambda.1se = "dotted")) +
    axis$scale(sec.axis = size_axis(fit_of(cv), axis)) +
    ggplot2::labs(x = axis$title, linetype = NULL)
}

# Each alpha's curve, with its minimum and that minimum's standard error.
plot_alphas <- function(cv, axis) {
  data <- cv$alphas[cv$alphas$lambda > 0, ]
  data$alpha <- factor(data$alpha, unique(data$alpha))
  new_error_plot(data, ggplot2::aes(.data$lambda, .data$cvm, colour = .data$alpha), cv$name) +
    ggplot2::geom_line(linewidth = 0.8) +
    ggplot2::geom_pointrange(
      ggplot2::aes(ymin = .data$cvlo, ymax = .data$cvup), \(data) data[data$is.min, ],
      size = 0.3, show.legend = FALSE
    ) +
    ggplot2::scale_colour_manual(values = line_colours(nlevels(data$alpha))) +
    axis$scale() +
    ggplot2::labs(
      x = axis$title, colour = quote(alpha),
      caption = sprintf("Points are the minima, with one standard error. The best has alpha = %g.", cv$alpha)
    )
}
