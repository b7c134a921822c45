# Assessing a Cox model; see R/assess.R. The response is as read_survival() gives it.
#
# For the survival curves, `held_out` may also have `hazards`: for each outer fold, or for the one model, the result of
# log_hazards() at some `times`.
survival_assessment <- function() {
  list(
    read = function(y, fit) list(y = survival_columns(y, "newy")), of_data = \(data) data$y, judge = judge_survival,
    training = function(data, family) if (any(data$y[, 2L] * data$weights > 0)) data,
    plots = list(calibration = plot_survival_calibration)
  )
}

# So many times draw a smooth curve, and so many groups keep their curves apart.
calibration_size <- list(times = 60L, groups = 4L)

calibration_times <- function(y) {
  events <- y[y[, 2L] == 1, 1L]
  shares <- seq(0, 1, length.out = min(calibration_size$times, length(events)))
  unique(stats::quantile(events, shares, names = FALSE, type = 1L))
}

judge_survival <- function(held_out, fit) {
  y <- as_surv(held_out$y)
  link <- as.vector(held_out$link)
  strata <- cross_strata(held_out$fold %||% 1, held_out$y[, 3L])
  list(
    measures = list(
      C = concordance_measure(y, link, strata, held_out$weights, held_out),
      calibration.slope = cox_calibration_slope(y, link, strata, held_out, fit$settings$ties)
    ),
    predictions = list(observed = y, predicted = link),
    calibration = if (length(held_out$times) > 0L) survival_by_risk(y, link, held_out)
  )
}

cox_calibration_slope <- function(y, link, strata, held_out, ties) {
  centred <- link - stats::ave(link, strata)
  scale <- max(abs(centred))
  if (scale == 0 || !any(held_out$y[, 2L] == 1)) {
    return(undefined_measure(held_out))
  }
  columns <- list(y = y, x = centred / scale, stratum = strata, weight = held_out$weights)
  formula <- stats::as.formula(quote(y ~ x + strata(stratum)), asNamespace("survival"))
  # coxph() warns where the slope is infinite.
  line <- tryCatch(
    do.call(survival::coxph, list(formula, columns, quote(weight), ties = ties, robust = FALSE, x = TRUE)),
    warning = \(warning) NULL
  )
  if (anyNA(line$coefficients %||% NA)) {
    return(undefined_measure(held_out))
  }
  new_measure(line$coefficients[[1L]] / scale, stats::residuals(line, "dfbeta", weighted = TRUE) / scale)
}

# For each risk group and time: Kaplan and Meier's estimate, and the mean of the predicted curves.
survival_by_risk <- function(y, link, held_out) {
  times <- held_out$times
  weights <- held_out$weights
  hazards <- do.call(rbind, held_out$hazards)
  model <- if (is.null(held_out$fold)) 1L else match(held_out$fold, names(held_out$hazards))
  own <- (model - 1L) * nrow(held_out$hazards[[1L]]) + held_out$y[, 3L]
  risks <- hazards[own, ceiling(length(times) / 2)] + link
  groups <- quantile_groups(risks, calibration_size$groups)
  of_group <- function(rows, group) {
    predicted <- \(k) stats::weighted.mean(exp(-exp(hazards[own[rows], k] + link[rows])), weights[rows])
    curve <- survival::survfit(y[rows] ~ 1, weights = weights[rows], se.fit = FALSE)
    table <- data.frame(
      group, time = times, observed = c(1, curve$surv)[findInterval(times, curve$time) + 1L],
      predicted = vapply(seq_along(times), predicted, 0)
    )
    table[times <= max(curve$time), ]
  }
  members <- split(seq_along(groups), groups)
  `rownames<-`(do.call(rbind, Map(of_group, members, seq_along(members))), NULL)
}

# Up to so many groups of about equal size, by increasing value. Ties stay together.
quantile_groups <- function(values, count) {
  limits <- stats::quantile(values, seq_len(count - 1L) / count, na.rm = TRUE, type = 1L)
  findInterval(values, limits, left.open = TRUE) + 1L
}
