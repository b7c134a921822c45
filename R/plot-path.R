# The slopes along the path of penalties.

# More lines would merge into a band anyway, and be slow to draw.
max_lines <- 500L

# So many labels fit beside the lines. Of more slopes, only as many as there are colours are labelled.
max_labels <- 12L

# `chosen` is the penalty of most interest, if there is one.
plot_path <- function(fit, axis, label, chosen) {
  if (is.null(fit$beta)) abort("unavailable", "This fit has too many responses to hold their paths. Fit a few of them.")
  as_drawn <- \(slopes) if (fit$settings$standardize) standardised_slopes(fit, slopes) else slopes
  paths <- lapply(if (is.list(fit$beta)) fit$beta[panel_outputs(fit)] else list(fit$beta), function(slopes) {
    as_drawn(slopes[, axis$shown, drop = FALSE])
  })
  at_chosen <- if (!is.null(chosen)) abs(as_drawn(solve_at(fit, chosen)$beta))[, panel_outputs(fit), drop = FALSE]
  legible <- legible_penalties(paths, fit$dev.ratio[axis$shown], fit$lambda[axis$shown], chosen, at_chosen)
  paths <- lapply(paths, \(slopes) slopes[, legible$kept, drop = FALSE])
  axis <- cut_axis(axis, legible$kept)
  last <- length(axis$x)
  entries <- if (fit$settings$alpha > 0) entry_steps(paths)
  final <- do.call(pmax, lapply(paths, function(slopes) abs(slopes[, last])))
  by_size <- order(-(if (is.null(chosen)) final else apply(at_chosen, 1L, max)))
  if (!all(is.na(entries))) by_size <- by_size[!is.na(entries[by_size])]
  by_entry <- if (!is.null(entries)) by_size[order(entries[by_size], na.last = NA)]
  terms <- fit$predictors
  terms[by_entry] <- sprintf("%d. %s", seq_along(by_entry), terms[by_entry])
  # A line that has gone back to zero would have nothing for its label to point at.
  labelled <- labelled_slopes(label, fit$predictors, by_entry[final[by_entry] > 0] %||% by_size)
  drawn <- union(labelled, utils::head(by_size, max_lines))
  rest <- setdiff(by_size, drawn)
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
    x = rep(axis$x[last], length(direct)), term = sprintf(if (is_left) "%s " else " %s", terms[direct]),
    slope = spread_apart(paths[[1L]][direct, last], diff(range(paths[[1L]], 0)) / (2 * max_labels)),
    line = factor(direct, labelled)
  )
  margin <- min(label_margin$least + label_margin$per_letter * max(nchar(labels$term, "width"), 0), label_margin$most)
  notes <- c(
    if (any(labelled %in% by_entry)) "Variables are numbered as they enter.",
    legible$note,
    if (length(rest) > 0L) sprintf("The band holds the other %s.", counted(length(rest), "coefficient"))
  )
  # The lasso's degrees of freedom can fall along the path, so its lines keep the order of the penalties.
  trace <- if (is.null(entries)) ggplot2::geom_line else ggplot2::geom_path
  new_plot(lines(drawn), ggplot2::aes(.data$x, .data$slope, group = .data$line)) +
    band_of_rest(fit, paths, rest, axis$x) +
    zero_line() +
    trace(colour = "grey60", linewidth = 0.3, alpha = if (length(drawn) > 30L) 0.35 else 1) +
    trace(ggplot2::aes(colour = .data$line), lines(labelled), linewidth = 0.7) +
    entry_marks(axis$x, entries[direct], labels$line) +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$term, colour = .data$line), labels, hjust = as.numeric(is_left), size = 3.2,
      show.legend = FALSE
    ) +
    ggplot2::scale_colour_manual(
      NULL, values = line_colours(length(labelled)), labels = terms[labelled],
      guide = if (length(paths) == 1L) "none" else "legend"
    ) +
    axis$scale(
      expand = ggplot2::expansion(if (is_left) c(margin, 0.03) else c(0.03, margin)),
      sec.axis = if (is.null(entries)) ggplot2::waiver() else size_axis(fit, axis)
    ) +
    number_axis("y") +
    ggplot2::labs(x = axis$title, y = slope_title(fit), caption = plot_caption(notes))
}

# For each predictor, the first position on the path at which it has a slope; NA if it never has.
entry_steps <- function(paths) {
  is_used <- Reduce(`|`, lapply(paths, `!=`, 0))
  replace(max.col(is_used, "first"), rowSums(is_used) == 0, NA)
}

# A dot where each labelled line leaves zero.
entry_marks <- function(x, steps, line) {
  leaves <- which(steps > 1L)
  if (length(leaves) > 0L) {
    marks <- data.frame(x = x[steps[leaves] - 1L], slope = 0, line = line[leaves])
    ggplot2::geom_point(ggplot2::aes(colour = .data$line), marks, size = 1.8)
  }
}

# A model is useful once it explains this share of the most that any does. The plot reaches slopes so many times as
# large as that model's, and as the chosen model's. Those under this share of the largest look like zero.
useful_share <- 0.9
plotted_growth <- c(useful = 50, chosen = 1.5)
invisible_share <- 1e-3

# On collinear data the least penalised slopes dwarf those of every useful model. The plot then leaves them out, and
# most of the flat stretch at the other end too.
legible_penalties <- function(paths, explained, lambda, chosen, at_chosen) {
  sizes <- apply(abs(do.call(rbind, unname(paths))), 2L, max)
  useful <- sizes[which.max(explained >= useful_share * max(explained))]
  limit <- max(plotted_growth * c(useful, max(at_chosen, 0)))
  is_kept <- cummax(sizes) <= limit | lambda >= min(chosen, Inf)
  if (useful == 0 || all(is_kept) || sum(is_kept) < 2L) {
    return(list(kept = seq_along(sizes)))
  }
  first <- min(which(sizes > invisible_share * limit | lambda <= max(chosen, 0))[1L], sum(is_kept)) - 1L
  note <- sprintf(
    "At smaller penalties, not shown, the slopes grow to %s.",
    format(signif(max(sizes), 2L), big.mark = ",", scientific = 6L)
  )
  list(kept = seq(max(first, 1L), sum(is_kept)), note = note)
}

labelled_slopes <- function(label, names, by_size) {
  if (is.character(label)) {
    check_columns_present(label, unique(names), "label")
    return(which(names %in% label))
  }
  if (is.logical(label)) {
    label <- check_flag(label, "label") * if (length(names) <= max_labels) max_labels else length(palette)
  }
  utils::head(by_size, check_count(label, "label", least = 0L))
}

band_of_rest <- function(fit, paths, rest, x) {
  if (length(rest) == 0L) {
    return(NULL)
  }
  band <- by_panel(fit, function(k) {
    limits <- apply(unname(paths[[k]])[rest, , drop = FALSE], 2L, range)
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

# The space for labels, as shares of the axis, at the default size of text.
label_margin <- list(least = 0.03, per_letter = 0.016, most = 0.5)
