#' Plot a ridge fit
#'
#' `plot()` draws a ggplot and returns it invisibly. `ggplot2::autoplot()` returns it undrawn, ready
#' for `+ labs()` or a theme.
#'
#' * `"path"`: each slope along the path, standardised if the fit standardises its columns. The largest are labelled: at
#'   the chosen penalty if there is one, and for the lasso the first to enter. On collinear data the slopes at the
#'   smallest penalties would flatten all the others, so the plot stops before them, and says so. With more than 500
#'   slopes, the 500 largest are drawn over a band that shows the range of the rest.
#' * `"coef"`: the slopes at one penalty, with 95% intervals; see Coefficients.
#' * `"risk"`: the slopes' squared bias, their variance and the sum of the two, near its minimum; see [ridge_moments()].
#' * `"residuals"`: residuals against fitted values at one penalty, binned if there are more than 20,000 rows. A model
#'   with as many coefficients as rows can fit any data, so it is shown with held-out residuals: leave-one-out for
#'   gaussian ridge, and 10-fold otherwise. Cox models always have their own martingale residuals.
#' * `"cv"`, for a `cv_ridge`: the error curve with a band of one standard error, and `lambda.min` and
#'   `lambda.1se` marked. Several values of `alpha` get a curve each.
#'
#' With several responses or classes, each of the first nine gets a panel.
#'
#' @section Coefficients:
#' | `style` | Is the default for | Shows |
#' |---|---|---|
#' | `"curve"` | Over 30 columns with similar neighbours, as in a spectrum | All the slopes in order, with a band |
#' | `"bars"` | Least squares | Up to 30 slopes, in the data's units, marking those not significant at 5% |
#' | `"points"` | Anything else | Up to 30 of the largest slopes, standardised as in the path plot |
#'
#' Where the slopes are logarithms of odds, rate or hazard ratios, `"points"` is a forest plot of those ratios. Each is
#' for one standard deviation of its column; or, if the column has only two values, as a factor's level does, between
#' those.
#'
#' @param x,object A result of [ridge_fit()], [cv_ridge()] or [ridge_collinearity()].
#' @param type `"cv"`, `"path"`, `"coef"`, `"risk"` or `"residuals"`; see Details. The default is the first that suits.
#' @param xvar The horizontal axis along the path: `"lambda"` (logarithmic), `"df"`, or `"norm"`, the
#'   length of the standardised slopes.
#' @param label For `"path"`: `TRUE` or `FALSE`, how many of the largest slopes to label, or their
#'   names. For correlations: `TRUE` or `FALSE`, whether to print the values.
#' @param style For `"coef"`: `"points"`, `"curve"` or `"bars"`.
#' @param cluster Logical: put similar columns side by side in a map of correlations? If not, they keep their order.
#' @param main,xlab,ylab Text or an expression: the title, and those of the axes. `""` removes one.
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
                                s = NULL, lambda = NULL, beta = NULL, sigma = NULL, style = NULL, main = NULL,
                                xlab = NULL, ylab = NULL) {
  check_no_dots(...)
  fit <- fit_of(object)
  is_cv <- inherits(object, "cv_ridge")
  default <- if (is_cv) "cv" else if (length(fit$lambda) == 1L) "coef" else "path"
  type <- check_choice(type %||% default, "type", c(if (is_cv) "cv", "path", "coef", "risk", "residuals"))
  unused <- c(
    xvar = type %in% c("coef", "residuals") && length(xvar) == 1L, label = type != "path" && !isTRUE(label),
    beta = type != "risk" && !is.null(beta), sigma = type != "risk" && !is.null(sigma),
    style = type != "coef" && !is.null(style)
  )
  if (any(unused)) abort("argument", "`type = \"%s\"` cannot use %s.", type, quoted(names(unused)[unused]))
  if (type %in% c("coef", "path") && length(fit$predictors) == 0L) {
    abort("unavailable", "This model has no slopes to plot.")
  }
  plot <- switch(type,
    coef = plot_coefficients(fit, penalty_of(object, s, lambda), style),
    residuals = plot_residuals(fit, penalty_of(object, s, lambda)) + panels(fit),
    plot_along_path(object, type, xvar, label, s_or_lambda(s, lambda), beta, sigma)
  )
  with_titles(plot, main, xlab, ylab)
}

plot_along_path <- function(object, type, xvar, label, s, beta, sigma) {
  fit <- fit_of(object)
  axis <- path_axis(fit, check_choice(xvar, "xvar", c("lambda", "df", "norm")))
  chosen <- if (!is.null(s) || (inherits(object, "cv_ridge") && !is.matrix(object$cvm))) penalty_of(object, s)
  mark <- \(linetype) if (!is.null(chosen)) mark_penalty(axis$at(chosen), linetype)
  curves <- if (!is.null(object[["alphas"]]) && axis$xvar == "lambda") plot_alphas else plot_curve
  switch(type,
    cv = curves(object, axis) + list(if (!is.null(s)) mark("solid"), if (is.matrix(object$cvm)) panels(fit)),
    path = plot_path(fit, axis, label, chosen) + mark("dashed") + panels(fit),
    risk = plot_risk(fit, axis, beta, sigma, chosen) + mark("dashed")
  )
}

with_titles <- function(plot, main, xlab, ylab) {
  titles <- Filter(Negate(is.null), list(main = main, xlab = xlab, ylab = ylab))
  for (name in names(titles)) {
    title <- titles[[name]]
    if (!is.language(title) && !rlang::is_string(title)) refuse(name, "text or an expression", title)
    if (identical(title, "")) titles[name] <- list(NULL)
  }
  names(titles) <- c(main = "title", xlab = "x", ylab = "y")[names(titles)]
  plot + ggplot2::labs(!!!titles)
}

#' @rdname plot.ridge_path
#' @exportS3Method ggplot2::autoplot
autoplot.cv_ridge <- autoplot.ridge_path

# Okabe and Ito's colours, which colour-blind readers can tell apart.
palette <- c(
  blue = "#0072B2", vermilion = "#D55E00", green = "#009E73", purple = "#CC79A7",
  orange = "#E69F00", sky = "#56B4E9", black = "#000000"
)

# So many lines can be told apart: those colours, and then some of Paul Tol's.
line_colours <- function(count) {
  colours <- c(unname(palette), "#882255", "#999933", "#332288", "#44AA99", "#8C510A")
  if (count <= length(colours)) colours[seq_len(count)] else grDevices::hcl.colors(count, "Dark 3")
}

new_plot <- function(data, mapping) {
  apart <- \(...) ggplot2::element_text(margin = ggplot2::margin(...))
  ggplot2::ggplot(data, mapping) +
    ggplot2::theme_minimal() +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(), panel.spacing = ggplot2::unit(1, "lines"),
      legend.position = "bottom",
      plot.margin = ggplot2::margin(6, 18, 6, 6),
      axis.title.x.bottom = apart(t = 6), axis.title.x.top = apart(b = 6), axis.title.y.left = apart(r = 8)
    )
}

# The characters that fit on a line of a caption, at the usual width of a figure.
caption_width <- 105L

plot_caption <- function(notes) {
  if (length(notes) > 0L) paste(strwrap(paste(notes, collapse = " "), caption_width), collapse = "\n")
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
panels <- function(fit, free = "free") {
  count <- length(fit$outputs)
  list(
    if (count > 0L) ggplot2::facet_wrap("output", scales = if (is.null(fit$levels)) free else "fixed"),
    if (count > max_panels) ggplot2::labs(title = sprintf("The first %d of %d", max_panels, count))
  )
}

mark_penalty <- function(position, linetype) {
  ggplot2::geom_vline(xintercept = position, linetype = linetype, colour = "grey30")
}

zero_line <- function() ggplot2::geom_hline(yintercept = 0, colour = "grey50", linewidth = 0.3)
