# The bias and variance of the slopes along the path.

# The plot reaches up to so many times the error at the least penalty. Further up, the bias would flatten the dip.
plotted_risk_ratio <- 1.6

plot_risk <- function(fit, axis, beta, sigma, chosen) {
  curves <- risk_curves(fit, beta, sigma)[axis$shown, ]
  errors <- rowSums(curves)
  top <- plotted_risk_ratio * errors[length(errors)]
  is_beyond <- rev(cummax(rev(errors))) > top & fit$lambda[axis$shown] > max(chosen, 0)
  kept <- seq(min(max(which(is_beyond), 1L), length(errors) - 1L), length(errors))
  parts <- c("Squared bias", "Variance", "Mean squared error")
  data <- data.frame(
    x = axis$x[kept], value = c(curves[kept, ], errors[kept]), part = factor(rep(parts, each = length(kept)), parts)
  )
  new_plot(data, ggplot2::aes(.data$x, .data$value, colour = .data$part, linetype = .data$part)) +
    ggplot2::geom_hline(yintercept = errors[length(errors)], colour = "grey60", linewidth = 0.3) +
    ggplot2::geom_line(linewidth = 0.8) +
    ggplot2::annotate("point", x = axis$x[which.min(errors)], y = min(errors), size = 2) +
    ggplot2::scale_colour_manual(values = unname(palette[c("vermilion", "blue", "black")])) +
    ggplot2::scale_linetype_manual(values = c("dashed", "dotdash", "solid")) +
    axis$scale() +
    number_axis("y") +
    ggplot2::coord_cartesian(ylim = c(0, min(top, max(errors)))) +
    ggplot2::labs(
      x = axis$title, y = "Error of the coefficients", colour = NULL, linetype = NULL,
      caption = "The dot is the least error. The grey line is the error at the smallest penalty."
    )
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
