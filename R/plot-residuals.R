# The residuals at one penalty.

# More points would hide each other and be slow to draw. They are counted in cells about the size of a point instead.
max_points <- 20000L
cells_per_side <- 80L

plot_residuals <- function(fit, lambda) {
  purpose <- "The plot of residuals"
  rows <- rows_of(fit, purpose)
  family <- family_of(fit$settings)
  type <- family$plotted_residuals
  subtitle <- penalty_subtitle(fit, lambda)
  held_out <- if (can_interpolate(fit)) held_out_links(fit, lambda)
  if (!is.null(held_out)) {
    fit <- with_links(fit, held_out$link)
    lambda <- fit$lambda
    rows <- fit$data
  }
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
    number_axis("x") +
    number_axis("y") +
    ggplot2::geom_line(ggplot2::aes(.data$x, .data$y), trend, colour = palette[["vermilion"]], linewidth = 0.8) +
    ggplot2::labs(
      x = if (is.null(held_out)) family$link_label else paste("Held-out", tolower(family$link_label)),
      y = if (family$is_least_squares && is.null(rows$weights)) "Residual" else sprintf("Residual (%s)", type),
      subtitle = subtitle,
      caption = if (!is.null(held_out)) {
        sprintf("This model can fit any data, so these residuals are %s.", held_out$method)
      }
    ) +
    ggplot2::theme(legend.position = "right")
}

# A Cox model's residuals need a baseline hazard, which held-out rows do not share.
can_interpolate <- function(fit) {
  columns <- sum(is.finite(working_fit(fit)$settings$penalty.factor)) + fit$settings$intercept
  fit$nobs <= columns && fit$nobs >= default_nfolds && family_of(fit$settings)$has_intercept
}

# Each row's linear predictors from a fit without it, as rows by outputs. The folds take the rows in turn, so that the
# plot needs no seed.
held_out_links <- function(fit, lambda) {
  fit <- working_fit(fit)
  family <- family_of(fit$settings)
  is_exact <- family$is_least_squares && is_ridge(fit$settings)
  scheme <- list(method = if (is_exact) "loo" else "kfold", measure = family$measures[1L], keep = TRUE)
  if (!is_exact) {
    scheme$folds <- list((rank(family$fold_strata(fit$data)$codes, ties.method = "first") - 1L) %% default_nfolds + 1L)
  }
  distinct <- sort(unique(as.vector(lambda)), decreasing = TRUE)
  links <- engine_validate(problem_of(fit), list(lambda = distinct), scheme)[[1L]]$predictions[[1L]]
  outputs <- max(length(fit$outputs), 1L)
  links <- links[, (match(lambda, distinct) - 1L) * outputs + seq_len(outputs), drop = FALSE]
  list(link = links + as.vector(fit$data$offset %||% 0), method = if (is_exact) "leave-one-out" else "10-fold")
}

# A fit whose own rows have these linear predictors. Rows that have none get no weight.
with_links <- function(fit, link) {
  is_known <- stats::complete.cases(link)
  if (!all(is_known)) fit$data$weights <- (fit$data$weights %||% 1) * is_known
  fit$data$offset <- drop(replace(link, is.na(link), 0))
  with_coefficients(fit, numeric(ncol(link)), matrix(0, length(fit$predictors), ncol(link)))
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
