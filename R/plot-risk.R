# The bias and variance of the slopes along the path.

plot_risk <- function(fit, axis, beta, sigma) {
  curves <- risk_curves(fit, beta, sigma)[axis$shown, ]
  parts <- c("Squared bias", "Variance", "Mean squared error")
  data <- data.frame(
    x = axis$x, value = c(curves, rowSums(curves)), part = factor(rep(parts, each = nrow(curves)), parts)
  )
  new_plot(data, ggplot2::aes(.data$x, .data$value, colour = .data$part, linetype = .data$part)) +
    ggplot2::geom_line(linewidth = 0.8) +
    ggplot2::annotate("point", x = axis$x[which.min(rowSums(curves))], y = min(rowSums(curves)), size = 2) +
    ggplot2::scale_colour_manual(values = unname(palette[c("vermilion", "blue", "black")])) +
    ggplot2::scale_linetype_manual(values = c("dashed", "dotdash", "solid")) +
    axis$scale() +
    ggplot2::labs(x = axis$title, y = "Error of the coefficients", colour = NULL, linetype = NULL)
}

# The squared bias and total variance of the slopes at each penalty.
risk_curves <- function(fit, beta, sigma) {
  parts <- decompose(fit, "The risk plot")
  truth <- check_truth(fit, parts, beta, sigma)
  coordinates <- drop(dual_directions(parts) %*% truth$beta)
  directions <- directions_of(parts)
  lengths <- colSums(directions^2)
  at <- function(lambda) {
    model <- at_penalty(parts, lambda)
    bias <- directions %*% (shrinkage_factors(model) * coordinates) - truth$beta
    c(bias = sum(bias^2), variance = truth$sigma^2 * sum(lengths * model$sampling))
  }
  t(vapply(fit$lambda, at, numeric(2L)))
}
