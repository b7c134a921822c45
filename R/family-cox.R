family_cox <- function(ties = c("efron", "breslow")) {
  ties <- check_choice(ties, "ties", c("efron", "breslow"))
  new_family(
    name = "cox",
    parameters = list(ties = ties),
    read_response = read_survival,
    prepare_terms = split_strata,
    check_variables = check_cox_variables,
    has_intercept = FALSE,
    methods = c("kfold", "reml"),
    residual_variance = \(fit, lambda, dispersion) rep(latent_variances[["cloglog"]], 2L),
    measures = c("deviance", "C"),
    features = c("covariance", "likelihood", "survival"),
    event_times = cox_event_times,
    fold_strata = \(data) list(codes = data$y[, 2L], label = "event"),
    assessment = survival_assessment,
    mean_label = "hazard",
    link_name = "log",
    mean = exp,
    mean_derivative = exp,
    lazy_mean = lazy_exp,
    residual_types = "martingale",
    residuals = martingale_residuals,
    log_likelihood = cox_log_likelihood,
    in_place_of_rows = shareable_baseline,
    ratio_label = "Hazard ratio",
    summary_elements = cox_summary_elements,
    summary_columns = coxph_columns,
    print_summary = print_cox_deviances,
    label = switch(ties, efron = "cox, Efron ties", breslow = "cox, Breslow ties")
  )
}

# The response becomes a matrix of time, status and stratum, and then any start time. `strata` labels the strata.
read_survival <- function(y, name, design) {
  strata <- c(design$strata, if (!is.null(attr(y, "strata"))) list(attr(y, "strata")))
  y <- survival_columns(y, name)
  times <- seq_len(ncol(y))[-2L]
  bad <- which(!is.finite(rowSums(y)) | !y[, 2L] %in% 0:1)[1L]
  if (!is.na(bad)) abort("data", "`%s` must have a finite time and a status of 0 or 1, but row %d does not.", name, bad)
  if (sum(y[, 2L] * (design$data$weights %||% 1)) == 0) abort("data", "`%s` must have at least one event.", name)
  for (stratum in strata) check_length(stratum, "strata", nrow(y))
  used <- positive_rows(design$data)
  y[used, times] <- merge_near_ties(as.vector(y[used, times]))
  bad <- if (ncol(y) == 3L) which(y[, 3L] >= y[, 1L])[1L] else NA
  if (!is.na(bad)) abort("data", "`%s` must stop clearly after it starts, but row %d does not.", name, bad)
  strata <- number_strata(strata)
  list(y = cbind(y[, 1:2, drop = FALSE], strata$codes, y[, -(1:2)], deparse.level = 0L), strata = strata$labels)
}

survival_columns <- function(y, name) {
  columns <- Find(\(names) setequal(colnames(y), names), list(c("time", "status"), c("stop", "status", "start")))
  if (is.null(columns) || !(attr(y, "type") %||% "right") %in% c("right", "counting")) {
    abort(
      "data", "`%s` must be a right-censored `survival::Surv(time, status)` or a `Surv(start, stop, status)`, not %s.",
      name, attr(y, "type") %||% describe(y)
    )
  }
  matrix(as.double(unclass(as.matrix(y))[, columns]), ncol = length(columns))
}

as_surv <- function(y) if (ncol(y) > 3L) survival::Surv(y[, 4L], y[, 1L], y[, 2L]) else survival::Surv(y[, 1L], y[, 2L])

# The tolerance of coxph() is relative to the mean time, or absolute if that is larger. Alone, it would merge days
# 1 and 2 beside one huge time, and all times in a tiny unit. So ties must also share five digits, or both be
# practically zero.
tie_tolerance <- c(coxph = sqrt(.Machine$double.eps), relative = 1e-5, zero = 1e-12)

# Times that differ only by rounding all become the earliest of them.
merge_near_ties <- function(times) {
  distinct <- sort(unique(times))
  size <- mean(abs(distinct))
  gaps <- diff(distinct)
  is_apart <- gaps > tie_tolerance[["coxph"]] * max(size, 1) |
    gaps > tie_tolerance[["relative"]] * abs(distinct[-1L]) + tie_tolerance[["zero"]] * min(size, 1)
  if (all(is_apart)) {
    return(times)
  }
  starts <- distinct[c(TRUE, is_apart)]
  starts[findInterval(times, starts)]
}

# Each row's stratum, numbered in the order of the levels, and their labels.
number_strata <- function(strata) {
  if (length(strata) == 0L) {
    return(list(codes = 1))
  }
  codes <- Reduce(cross_strata, strata, 1)
  firsts <- lapply(unname(strata), `[`, match(seq_len(max(codes)), codes))
  sorted <- do.call(order, c(firsts, method = "radix"))
  list(codes = match(codes, sorted), labels = stratum_labels(firsts)[sorted])
}

# strata() pads its labels to the longest that it sees.
stratum_labels <- function(strata) {
  labels <- gsub(" +(,|$)", "\\1", do.call(paste, c(lapply(unname(strata), as.character), sep = ", ")))
  replace(labels, Reduce(`|`, lapply(strata, is.na)), NA)
}

# Numbers each pair by its codes: pasted labels can collide, as "1" with "1.1" and "1.1" with "1" do.
cross_strata <- function(codes, stratum) {
  own <- check_labels(stratum, "strata")
  own <- match(own, unique(own))
  pairs <- (codes - 1) * max(own) + own
  match(pairs, unique(pairs))
}

# Takes strata() out of a Cox model's terms. Its variables stay, so that rows are dropped in step.
split_strata <- function(terms) {
  calls <- as.list(attr(terms, "variables"))[-1L]
  heads <- sub("^survival:::?", "", vapply(calls, function(call) if (is.call(call)) deparse1(call[[1L]]) else "", ""))
  unknown <- grepl("^(cluster|tt|pspline|ridge|frailty([.](gamma|gaussian|t))?)$", heads)
  if (any(unknown)) refuse_cox_term(deparse1(calls[unknown][[1L]]))
  variables <- which(heads == "strata")
  attr(terms, "intercept") <- 1L
  if (length(variables) > 0L) {
    is_alone <- colSums(attr(terms, "factors")[variables, , drop = FALSE]) > 0 & attr(terms, "order") == 1L
    terms <- keep_terms(terms, which(!is_alone))
  }
  structure(terms, strata = variables)
}

# coxph() knows a penalised term by its class, under any name and as a ready-made column.
check_cox_variables <- function(variables) {
  is_penalised <- vapply(variables, inherits, NA, "coxph.penalty")
  if (any(is_penalised)) refuse_cox_term(names(variables)[is_penalised][1L])
}

refuse_cox_term <- function(label) abort("argument", "The term `%s` of coxph() is not supported.", label)

# A row censored at an event's time survives that event.
cox_event_times <- function(data) {
  used <- positive_rows(data)
  times <- rank(data$y[, 1L], ties.method = "min") + (1 - data$y[, 2L]) / 2
  list(event = ifelse(used & data$y[, 2L] == 1, times, Inf), survival = replace(times, !used, -Inf))
}

martingale_residuals <- function(fit, lambda, type) {
  data <- fit$data
  used <- positive_rows(data)
  values <- linear_predictor(fit, data, lambda) * NA
  for (k in seq_along(lambda)) values[used, k] <- -loss_at(fit, lambda[k])$gradient / (data$weights[used] %||% 1)
  values
}

# As in coxph(), the number of observations is that of the events.
cox_log_likelihood <- function(fit, lambda, model) {
  data <- fit$data
  new_log_lik(-loss_at(fit, lambda)$loss, sum(data$y[positive_rows(data), 2L]), model$df)
}

# As in summary.coxph().
cox_summary_elements <- function(fit, lambda) {
  data <- fit[["data"]]
  if (!is.null(data)) {
    found <- own_concordance(fit, lambda)
    list(
      n = fit$nobs, nevent = sum(data$y[positive_rows(data), 2L]),
      concordance = c(C = found$concordance, `se(C)` = sqrt(found$var))
    )
  }
}

describe_events <- function(x) {
  if (!is.null(x$nevent)) {
    sprintf(
      "%s in %s. %s: %.3f (standard error %.3f)", counted(x$nevent, "event"), counted(x$n, "row"),
      if (x$lambda > 0) "Training concordance" else "Concordance", x$concordance[[1L]], x$concordance[[2L]]
    )
  }
}

coxph_columns <- function(table) {
  table <- cbind(table[, 1L, drop = FALSE], exp(table[, 1L]), table[, -1L, drop = FALSE])
  colnames(table) <- c("coef", "exp(coef)", "se(coef)", "z", "Pr(>|z|)")
  table
}

# A partial likelihood has no residual degrees of freedom.
print_cox_deviances <- function(x, digits) {
  test <- if (x$lambda == 0) {
    statistic <- x$null.deviance - x$deviance
    p_value <- format.pval(stats::pchisq(statistic, x$effective.df, lower.tail = FALSE), digits = digits)
    sprintf(
      "Likelihood ratio test: %s on %d df, p-value: %s", format_deviance(statistic, digits), x$effective.df, p_value
    )
  }
  print_deviances(x, digits, shows_df = FALSE, test = c(test, describe_events(x)))
}
