#' Plot a ridge fit
#'
#' `plot()` draws a ggplot and returns it invisibly. `ggplot2::autoplot()` returns it undrawn, ready
#' for `+ labs()` or a theme.
#'
#' * `"path"`: each slope along the path, the largest labelled. The slopes are standardised if the fit
#'   standardises its columns. If those at the smallest penalties are far larger than the rest, the axis has a
#'   signed logarithmic scale. With more than 500 slopes, the 500 largest are drawn over a band that shows the
#'   range of the rest. With `alpha` above 0, the first variables to enter are labelled, and numbered in that order.
#' * `"coef"`: bars of the slopes at one penalty, with 95% intervals. At `lambda = 0`, those not significant
#'   at 5% are marked. With more than 120 slopes, the 40 that are largest after standardising are drawn.
#' * `"risk"`: the slopes' squared bias, variance and their sum; see [ridge_moments()].
#' * `"residuals"`: residuals against fitted values at one penalty, binned if there are more than 20,000 rows.
#' * `"cv"`, for a `cv_ridge`: the error curve with a band of one standard error, and `lambda.min` and
#'   `lambda.1se` marked. Several values of `alpha` get a curve each.
#'
#' With several responses or classes, each of the first nine gets a panel.
#'
#' @param x,object A result of [ridge_fit()], [cv_ridge()] or [ridge_collinearity()].
#' @param type One of the plots above. A fit with one penalty defaults to `"coef"`.
#' @param xvar The horizontal axis along the path: `"lambda"` (logarithmic), `"df"`, or `"norm"`, the
#'   length of the standardised slopes.
#' @param label For `"path"`: `TRUE` or `FALSE`, how many of the largest slopes to label, or their
#'   names. For correlations: `TRUE` or `FALSE`, whether to print the values.
#' @param s One penalty: required by `"coef"` and `"residuals"` for a path, and marked on the others.
#' @param lambda Another name for `s`.
#' @param beta,sigma For `"risk"`: the true slopes and error standard deviation, as in [ridge_moments()].
#' @param ... For `plot()`, the arguments of `autoplot()`; otherwise it must be empty.
#' @return A ggplot.
#' @examples
#' path <- ridge_fit(mpg ~ ., mtcars)
#' plot(path)
#' plot(path, type = "coef", s = 10)
#' ggplot2::autoplot(path, type = "risk") + ggplot2::labs(title = "Bias against variance")
#' plot(cv_ridge(mpg ~ ., mtcars, method = "loo"))
#' @export
plot.ridge_path <- function(x, type = NULL, xvar = c("lambda", "df", "norm"), label = TRUE, ...) {
  draw(autoplot.ridge_path(x, type, xvar, label, ...))
}

#' @rdname plot.ridge_path
#' @export
plot.cv_ridge <- plot.ridge_path

#' @rdname plot.ridge_path
#' @export
plot.ridge_collinearity <- function(x, ...) draw(autoplot.ridge_collinearity(x, ...))

draw <- function(plot) {
  print(plot)
  invisible(plot)
}

#' @rdname plot.ridge_path
#' @exportS3Method ggplot2::autoplot
autoplot.ridge_path <- function(object, type = NULL, xvar = c("lambda", "df", "norm"), label = TRUE, ...,
                                s = NULL, lambda = NULL, beta = NULL, sigma = NULL) {
  check_no_dots(...)
  fit <- fit_of(object)
  is_cv <- inherits(object, "cv_ridge")
  default <- if (is_cv) "cv" else if (length(fit$lambda) == 1L) "coef" else "path"
  type <- check_choice(type %||% default, "type", c(if (is_cv) "cv", "path", "coef", "risk", "residuals"))
  unused <- c(
    xvar = type %in% c("coef", "residuals") && length(xvar) == 1L, label = type != "path" && !isTRUE(label),
    beta = type != "risk" && !is.null(beta), sigma = type != "risk" && !is.null(sigma)
  )
  if (any(unused)) abort("argument", "`type = \"%s\"` cannot use %s.", type, quoted(names(unused)[unused]))
  if (type %in% c("coef", "path") && length(fit$predictors) == 0L) {
    abort("unavailable", "This model has no slopes to plot.")
  }
  if (type %in% c("coef", "residuals")) {
    lambda <- penalty_of(object, s, lambda)
    return((if (type == "coef") plot_coefficients(fit, lambda) else plot_residuals(fit, lambda)) + panels(fit))
  }
  axis <- path_axis(fit, check_choice(xvar, "xvar", c("lambda", "df", "norm")))
  marked <- if ((is_cv && !is.matrix(object$cvm)) || !is.null(s %||% lambda)) axis$at(penalty_of(object, s, lambda))
  curves <- if (is_cv && !is.null(object$alphas) && axis$xvar == "lambda") plot_alphas else plot_curve
  switch(type,
    cv = curves(object, axis) + mark_penalty(if (!is.null(s %||% lambda)) marked, "solid") +
      if (is.matrix(object$cvm)) panels(fit),
    path = plot_path(fit, axis, label) + mark_penalty(marked) + panels(fit),
    risk = plot_risk(fit, axis, beta, sigma) + mark_penalty(marked)
  )
}

#' @rdname plot.ridge_path
#' @exportS3Method ggplot2::autoplot
autoplot.cv_ridge <- autoplot.ridge_path

# Okabe and Ito's colours, which colour-blind readers can tell apart.
palette <- c(
  blue = "#0072B2", vermilion = "#D55E00", green = "#009E73", purple = "#CC79A7",
  orange = "#E69F00", sky = "#56B4E9", black = "#000000"
)

new_plot <- function(data, mapping) {
  ggplot2::ggplot(data, mapping) +
    ggplot2::theme_minimal() +
    ggplot2::theme(panel.grid.minor = ggplot2::element_blank(), legend.position = "bottom")
}

# A grid of three by three is the largest that stays legible.
max_panels <- 9L

# The positions of the responses or classes that get a panel; 1 where there is a single output.
panel_outputs <- function(fit) seq_len(min(max(length(fit$outputs), 1L), max_panels))

# Binds each output's rows, given by `rows(k)`, with the column that the panels split on.
by_panel <- function(fit, rows) {
  names <- make.unique(fit$outputs[panel_outputs(fit)] %||% "")
  label <- function(k) {
    part <- rows(k)
    part$output <- factor(rep(names[k], nrow(part)), names)
    part
  }
  do.call(rbind, lapply(seq_along(names), label))
}

# Classes share one scale. Responses may each have their own units.
panels <- function(fit) {
  count <- length(fit$outputs)
  list(
    if (count > 0L) ggplot2::facet_wrap("output", scales = if (is.null(fit$levels)) "free" else "fixed"),
    if (count > max_panels) ggplot2::labs(title = sprintf("The first %d of %d", max_panels, count))
  )
}

mark_penalty <- function(position, linetype = "dashed") {
  if (!is.null(position)) ggplot2::geom_vline(xintercept = position, linetype = linetype, colour = "grey30")
}

zero_line <- function() ggplot2::geom_hline(yintercept = 0, colour = "grey50", linewidth = 0.3)

lambda_title <- function(fit) bquote(lambda ~ .(sprintf("(%s scale)", fit$lambda.scale)))

penalty_subtitle <- function(fit, lambda) {
  if (length(lambda) > 1L) {
    return("Each response at its own penalty")
  }
  if (lambda == 0) "No penalty" else bquote(.(lambda_title(fit)) == .(format(lambda, digits = 3L)))
}

# The horizontal axis of a plot along the path: which penalties it shows, and where.
path_axis <- function(fit, xvar) {
  shown <- which(xvar != "lambda" | fit$lambda > 0)
  if (length(shown) < 2L) {
    abort("unavailable", "This plot follows a path, and needs at least two positive penalties.")
  }
  at <- function(lambda) {
    switch(xvar,
      lambda = lambda,
      df = required_df(fit, lambda),
      norm = slope_norms(fit, lambda)
    )
  }
  title <- switch(xvar,
    lambda = lambda_title(fit), df = "Effective degrees of freedom",
    norm = "Length of the standardised slopes"
  )
  scale <- function(...) {
    if (xvar != "lambda") {
      return(ggplot2::scale_x_continuous(...))
    }
    ggplot2::scale_x_log10(
      labels = function(breaks) formatC(breaks, format = "g"), n.breaks = if (is.null(fit$outputs)) 7L else 4L,
      guide = ggplot2::guide_axis(check.overlap = TRUE), ...
    )
  }
  list(xvar = xvar, shown = shown, x = unname(at(fit$lambda)[shown]), at = at, title = title, scale = scale)
}

# The upper axis of a plot along the path: degrees of freedom, or where slopes are set to zero, how many are not.
size_axis <- function(fit, axis) {
  ticks <- axis$shown[unique(round(seq(1, length(axis$shown), length.out = if (is.null(fit$outputs)) 9L else 4L)))]
  is_sparse <- fit$settings$alpha > 0
  sizes <- if (is_sparse) fit$nzero[ticks] else round(fit$df[ticks], 1L)
  if (axis$xvar != "lambda" || anyNA(sizes)) {
    return(ggplot2::waiver())
  }
  ggplot2::dup_axis(
    name = if (is_sparse) "Non-zero slopes" else "Effective degrees of freedom", breaks = fit$lambda[ticks],
    labels = formatC(sizes, format = "fg", width = 1L, digits = 3L)
  )
}
