# Assessing predictions of classes; see R/assess.R. The response is each row's share in each class.
class_assessment <- function() {
  list(
    read = read_new_classes, of_data = \(data) class_shares(data$y), training = with_present_classes,
    judge = judge_classes, plots = list(calibration = plot_calibration, roc = plot_roc, confusion = plot_confusion)
  )
}

class_shares <- function(y) if (NCOL(y) > 1L) y else cbind(1 - y, y, deparse.level = 0L)

read_new_classes <- function(y, fit) {
  levels <- fit$levels
  if (NCOL(y) > 1L) {
    return(read_new_counts(y, levels))
  }
  # Zeros and ones may stand for FALSE and TRUE, and either for a proportion.
  is_indicator <- list(levels) %in% list(c("0", "1"), c("FALSE", "TRUE")) && is.null(fit$outputs)
  if (is_indicator && (is.numeric(y) || is.logical(y))) {
    check_new_response(y, response_rule("binomial"))
    return(list(y = class_shares(as.double(y))))
  }
  labels <- as.character(blank_as_missing(list(y))[[1L]])
  unknown <- setdiff(labels, c(levels, NA))
  if (length(unknown) > 0L) {
    abort("data", "The new response has %s, but the fit's classes are %s.", quoted(unknown, "\""), quoted(levels, "\""))
  }
  list(y = outer(match(labels, levels), seq_along(levels), `==`) + 0)
}

read_new_counts <- function(y, levels) {
  counts <- read_numbers(y, "newy")$y
  check_new_response(counts, response_rule("power", 1))
  if (ncol(y) != length(levels) || !setequal(count_levels(y), levels)) {
    abort("data", "The new response must have a column for each of %s.", quoted(levels, "\""))
  }
  trials <- unname(rowSums(counts))
  list(
    y = unname(counts[, match(levels, count_levels(y)), drop = FALSE]) / ifelse(trials > 0, trials, 1), trials = trials
  )
}

with_present_classes <- function(data, family) {
  is_present <- colSums(class_shares(data$y) * data$weights) > 0
  if (sum(is_present) < 2L) {
    return(NULL)
  }
  if (!all(is_present)) {
    for (part in c("y", if (NCOL(data$offset) > 1L) "offset")) data[[part]] <- data[[part]][, is_present]
    data$outputs <- data$levels <- data$levels[is_present]
  }
  data
}

judge_classes <- function(held_out, fit) {
  family <- family_of(fit$settings)
  y <- held_out$y
  weights <- held_out$weights
  is_binary <- is.null(fit$outputs)
  chances <- if (is_binary) {
    class_shares(as.vector(valid_means(held_out$link, family)))
  } else {
    matrix(softmax(array(held_out$link, c(dim(y), 1L))), nrow(y))
  }
  likeliest <- max.col(chances, "first")
  named <- function(values) if (is_binary) values[, 2L] else `colnames<-`(values, fit$levels)
  as_class <- function(numbers) factor(fit$levels, fit$levels)[numbers]
  confusion <- matrix(0, ncol(y), ncol(y), dimnames = list(predicted = fit$levels, observed = fit$levels))
  confusion[sort(unique(likeliest)), ] <- rowsum(y * weights, likeliest)
  measures <- c(
    list(
      deviance = deviance_measure(if (is_binary) y[, 2L] else y, held_out, family),
      brier = mean_measure(rowSums(y * (1 - chances)^2 + (1 - y) * chances^2) / 2, weights),
      class = mean_measure(1 - y[cbind(seq_along(likeliest), likeliest)], weights)
    ),
    if (is_binary) binary_measures(held_out, log_odds(held_out$link, chances, family))
  )
  list(
    measures = measures[union(if (is_binary) c("deviance", "brier", "auc"), names(measures))],
    predictions = list(
      observed = if (all(y == 0 | y == 1)) as_class(max.col(y, "first")) else named(y), predicted = named(chances),
      class = as_class(likeliest)
    ),
    confusion = as.table(confusion)
  )
}

log_odds <- function(link, chances, family) {
  least <- .Machine$double.eps
  if (identical(family$mean, stats::plogis)) {
    as.vector(link)
  } else {
    stats::qlogis(pmin(pmax(chances[, 2L], least), 1 - least))
  }
}

binary_measures <- function(held_out, log_odds) {
  c(list(auc = auc_measure(held_out, log_odds)), logistic_calibration(held_out, log_odds))
}

# A success is an event that a failure outlasts. A proportion is some of each.
auc_measure <- function(held_out, log_odds) {
  cells <- which(held_out$y > 0, arr.ind = TRUE)
  rows <- cells[, 1L]
  outcomes <- survival::Surv(3 - cells[, 2L], cells[, 2L] == 2L)
  strata <- held_out$fold[rows] %||% rep(1L, length(rows))
  found <- concordance_measure(outcomes, log_odds[rows], strata, held_out$weights[rows] * held_out$y[cells], held_out)
  new_measure(found$estimate, rowsum(found$influence, rows))
}

logistic_calibration <- function(held_out, log_odds) {
  y <- held_out$y[, 2L]
  weights <- held_out$weights / max(held_out$weights)
  if (all(y == 0) || all(y == 1)) {
    return(list(calibration.intercept = undefined_measure(held_out), calibration.slope = undefined_measure(held_out)))
  }
  # The slope of `x`, where the other columns are already taken out of it.
  coefficient <- function(estimate, link, x) {
    new_measure(estimate, weights * (y - stats::plogis(link)) * x / sum(weights * stats::dlogis(link) * x^2))
  }
  excess <- function(shift) sum(weights * (stats::plogis(log_odds + shift) - y))
  shift <- stats::uniroot(excess, c(-1, 1), extendInt = "upX", tol = .Machine$double.eps^0.75)$root
  line <- unpenalised_line(log_odds, y, "binomial", weights)
  link <- line[1L] + line[2L] * log_odds
  list(
    calibration.intercept = coefficient(shift, log_odds + shift, 1),
    calibration.slope = coefficient(
      line[2L], link, log_odds - stats::weighted.mean(log_odds, weights * stats::dlogis(link))
    )
  )
}

# The coefficients of a regression on one column; NA if that is constant, or separates the outcomes.
unpenalised_line <- function(x, y, family, weights) {
  undefined <- function(condition) c(NA_real_, NA_real_)
  if (min(x) == max(x)) {
    return(undefined())
  }
  tryCatch(
    unname(ridge_fit(cbind(x), y, family, lambda = 0, weights = weights)$coefficients),
    exactridge_error_unavailable = undefined, exactridge_message = undefined
  )
}
