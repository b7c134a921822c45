# Plots along the path of penalties.

most_lines <- 500L

plot_path <- function(fit, axis, label) {
  if (is.null(fit$beta)) abort("unavailable", "This fit has too many responses to hold their paths. Fit a few of them.")
  paths <- lapply(if (is.list(fit$beta)) fit$beta[panel_outputs(fit)] else list(fit$beta), function(slopes) {
    slopes <- slopes[, axis$shown, drop = FALSE]
    if (fit$settings$standardize) standardised_slopes(fit, slopes) else slopes
  })
  heights <- slope_scale(do.call(rbind, unname(paths)), fit$dev.ratio[axis$shown])
  paths <- lapply(paths, heights$place)
  last <- length(axis$x)
  by_size <- order(-do.call(pmax, lapply(paths, function(slopes) abs(slopes[, last]))))
  labelled <- labelled_slopes(label, fit$predictors, by_size)
  drawn <- union(labelled, utils::head(by_size, most_lines))
  lines <- function(chosen) {
    by_panel(fit, function(k) {
      data.frame(
        x = rep(axis$x, each = length(chosen)), slope = as.vector(paths[[k]][chosen, ]),
        term = rep(fit$predictors[chosen], last), line = factor(rep(chosen, last), chosen)
      )
    })
  }
  # Labels go at the least penalised end, which is on the left only on the axis of penalties.
  is_left <- axis$xvar == "lambda"
  # Panels are too narrow for labels, and share a legend.
  direct <- if (length(paths) == 1L) labelled else integer()
  labels <- data.frame(
    x = rep(axis$x[last], length(direct)), term = sprintf(if (is_left) "%s " else " %s", fit$predictors[direct]),
    slope = spread_apart(paths[[1L]][direct, last], diff(range(paths[[1L]], 0)) / 24), line = factor(direct, labelled)
  )
  room <- min(0.03 + 0.016 * max(nchar(labels$term, "width"), 0), 0.5)
  new_plot(lines(drawn), ggplot2::aes(.data$x, .data$slope, group = .data$line)) +
    band_of_rest(fit, paths, drawn, axis$x) +
    zero_line() +
    ggplot2::geom_line(colour = "grey60", linewidth = 0.3, alpha = if (length(drawn) > 30L) 0.5 else 1) +
    ggplot2::geom_line(ggplot2::aes(colour = .data$line), lines(labelled), linewidth = 0.7) +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$term, colour = .data$line), labels, hjust = as.numeric(is_left), size = 3.2,
      show.legend = FALSE
    ) +
    ggplot2::scale_colour_manual(
      NULL, values = rep_len(unname(palette), length(labelled)), labels = fit$predictors[labelled],
      guide = if (length(paths) == 1L) "none" else "legend"
    ) +
    axis$scale(expand = ggplot2::expansion(if (is_left) c(room, 0.03) else c(0.03, room))) +
    heights$scale +
    ggplot2::labs(
      x = axis$title,
      y = paste0(if (fit$settings$standardize) "Standardised coefficient" else "Coefficient", heights$note),
      caption = if (length(drawn) < length(by_size)) {
        sprintf("The band holds the other %s.", counted(length(by_size) - length(drawn), "coefficient"))
      }
    )
}

# On collinear data the least penalised slopes can dwarf those of every useful model. The axis is
# then linear near zero and logarithmic beyond.
slope_scale <- function(slopes, explained) {
  useful <- max(abs(slopes[, which.max(explained >= 0.9 * max(explained))]))
  largest <- max(abs(range(slopes)))
  if (useful == 0 || largest <= 50 * useful) {
    return(list(place = identity))
  }
  unit <- 10^floor(log10(useful))
  ticks <- unit * 10^seq(1, log10(largest / unit), by = ceiling(log10(largest / unit) / 5))
  ticks <- c(-rev(ticks), 0, ticks)
  place <- function(values) asinh(values / unit)
  scale <- ggplot2::scale_y_continuous(breaks = place(ticks), labels = formatC(ticks, format = "g"))
  list(place = place, scale = scale, note = " (signed log scale)")
}

labelled_slopes <- function(label, names, by_size) {
  if (is.character(label)) {
    check_columns_present(label, unique(names), "label")
    return(which(names %in% label))
  }
  if (is.logical(label)) {
    label <- check_flag(label, "label") * if (length(names) <= 12L) 12L else length(palette)
  }
  utils::head(by_size, check_count(label, "label", least = 0L))
}

band_of_rest <- function(fit, paths, drawn, x) {
  if (length(drawn) == length(fit$predictors)) {
    return(NULL)
  }
  band <- by_panel(fit, function(k) {
    limits <- apply(unname(paths[[k]])[-drawn, , drop = FALSE], 2L, range)
    data.frame(x, low = limits[1L, ], high = limits[2L, ])
  })
  mapping <- ggplot2::aes(.data$x, ymin = .data$low, ymax = .data$high)
  ggplot2::geom_ribbon(mapping, band, fill = "grey80", inherit.aes = FALSE)
}

# The nearest heights that are at least `gap` apart.
spread_apart <- function(heights, gap) {
  if (length(heights) < 2L) {
    return(unname(heights))
  }
  ranks <- rank(heights, ties.method = "first")
  steps <- gap * seq_along(heights)
  (stats::isoreg(sort(heights) - steps)$yf + steps)[ranks]
}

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
  # An error that grows tenfold along the path would flatten the minimum on a linear axis.
  is_steep <- min(data$cvm) > 0 && max(data$cvm) > 10 * min(data$cvm)
  # A band that nears zero would run off a logarithmic axis.
  if (is_steep) data$cvlo <- pmax(data$cvlo, min(data$cvm) / 4)
  band <- if (!anyNA(data$cvlo)) {
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$cvlo, ymax = .data$cvup), fill = palette[["blue"]], alpha = 0.2)
  }
  new_plot(data, ggplot2::aes(.data$x, .data$cvm)) +
    band +
    ggplot2::geom_line(colour = palette[["blue"]], linewidth = 0.8) +
    ggplot2::geom_vline(ggplot2::aes(xintercept = .data$x, linetype = .data$choice), chosen, colour = "grey30") +
    ggplot2::geom_point(data = chosen, colour = palette[["vermilion"]], size = 2) +
    ggplot2::scale_linetype_manual(values = c(lambda.min = "dashed", lambda.1se = "dotted")) +
    axis$scale(sec.axis = df_axis(cv$fit, axis)) +
    (if (is_steep) ggplot2::scale_y_log10()) +
    ggplot2::labs(x = axis$title, y = unname(cv$name), linetype = NULL)
}

df_axis <- function(fit, axis) {
  ticks <- axis$shown[unique(round(seq(1, length(axis$shown), length.out = if (is.null(fit$outputs)) 9L else 4L)))]
  if (axis$xvar != "lambda" || anyNA(fit$df[ticks])) {
    return(ggplot2::waiver())
  }
  labels <- formatC(round(fit$df[ticks], 1L), format = "fg", width = 1L, digits = 3L)
  ggplot2::dup_axis(name = "Effective degrees of freedom", breaks = fit$lambda[ticks], labels = labels)
}
