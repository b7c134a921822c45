# Columns that have an order, as the channels of a spectrum do.

# There must be more than so many. Up to so many runs of three neighbours are looked at.
ordered_columns <- list(least = 30L, sampled = 40L)

# They are ordered if most neighbours' correlations fall short of 1 by less than this, and by less than this share of
# what distant columns' do.
neighbour_gap <- c(most = 0.1, share = 0.25)

has_ordered_columns <- function(fit) {
  count <- length(fit$predictors)
  coupled <- unlist(lapply(fit[["map"]]$groups, `[[`, "coupled"))
  if (count <= ordered_columns$least || length(coupled) == count) {
    return(count > ordered_columns$least)
  }
  firsts <- unique(round(seq(1, count - 1, length.out = ordered_columns$sampled)))
  correlation <- column_correlations(fit, c(firsts, firsts + 1))
  if (is.null(correlation)) {
    return(FALSE)
  }
  own <- seq_along(firsts)
  near <- stats::median(1 - correlation[cbind(own, own + length(own))], na.rm = TRUE)
  far <- stats::median(1 - correlation[own, own][lower.tri(diag(own))], na.rm = TRUE)
  isTRUE(near < min(neighbour_gap * c(1, far)))
}

# NULL for a fit that keeps neither its rows nor their cross-products.
column_correlations <- function(fit, columns) {
  summary <- fit$summary
  if (summary$form == "diagonal") {
    data <- fit[["data"]]
    if (is.null(data)) {
      return(NULL)
    }
    rows <- list(x = select_columns(data$x, columns), y = numeric(data$x$nrow), weights = data$weights)
    summary <- engine_summarise(rows, rep(1L, data$x$nrow), NULL, "cross")[[1L]]
    columns <- seq_along(columns)
  }
  products <- if (summary$form == "factor") {
    crossprod(summary$scatter[, columns, drop = FALSE])
  } else {
    outer(columns, columns, \(i, j) summary$scatter[cbind(pmax(i, j), pmin(i, j))])
  }
  products / tcrossprod(sqrt(diag(products)))
}

# The most names along an axis of columns.
max_axis_names <- 6L

# Names that differ only in a number, as "NIR900 nm" and "NIR902 nm" do, are placed at that number.
column_axis <- function(names) {
  pattern <- "^(.*?)([0-9]+([.][0-9]+)?)([^0-9]*)$"
  numbers <- suppressWarnings(as.numeric(sub(pattern, "\\2", names, perl = TRUE)))
  stems <- unique(sub(pattern, "\\1\r\\4", names, perl = TRUE))
  is_monotone <- !anyNA(numbers) && (all(diff(numbers) > 0) || all(diff(numbers) < 0))
  if (length(stems) == 1L && is_monotone) {
    title <- sprintf("%s to %s", names[1L], names[length(names)])
    return(list(places = numbers, scale = number_axis("x"), title = title))
  }
  named <- unique(round(seq(1, length(names), length.out = max_axis_names)))
  guide <- ggplot2::guide_axis(check.overlap = TRUE)
  list(
    places = seq_along(names), scale = ggplot2::scale_x_continuous(breaks = named, labels = names[named], guide = guide)
  )
}
