#' Survival curves and concordance of a Cox model
#'
#' `survfit()` gives what it gives for a `survival::coxph()` with the same coefficients, ties and strata, so the
#' result prints, plots and summarises as usual. For a table of rows by times, use [predict.ridge_path()] with
#' `type = "survival"`. `concordance()` is Harrell's C, within strata.
#'
#' A fit of one penalty with `model = FALSE` keeps its baseline hazard, and so still gives survival curves, without
#' standard errors. It holds each time at which an event happened, with the numbers at risk, failing and censored
#' then, and each stratum's last time; but no subject's predictors.
#'
#' @param formula,object A result of [ridge_fit()] or [cv_ridge()], with `family = "cox"`.
#' @param newdata A data frame, or a dense or sparse matrix. Without it, `survfit()` gives the curve at the
#'   columns' weighted means, with two-valued dummies at 0, and `concordance()` uses the fit's own rows. If it does not
#'   say which stratum a row is in, `survfit()` gives that row a curve in each.
#' @param s,lambda One penalty.
#' @param newy A `survival::Surv()`: the outcomes of `newdata`. A formula fit finds them in `newdata`.
#' @param newstrata A vector: the strata of `newdata`, as the fit labels them. A formula fit finds them in `newdata`.
#' @inheritParams predict.ridge_path
#' @param se.fit Logical: add standard errors and limits, which come from [vcov.ridge_path()]? The default is to do so
#'   for a ridge fit that has its rows and at most 2,500 predictors.
#' @param conf.int A number between 0 and 1: the coverage of the limits.
#' @param conf.type `"log"`, `"log-log"`, `"plain"`, `"logit"` or `"arcsin"`: the scale on which they are symmetric.
#' @param censor Logical: keep the times at which there was no event? The default is to keep all that the fit has.
#' @param ... For `concordance()`, further arguments of `survival::concordancefit()`, such as `timewt`; otherwise it
#'   must be empty.
#' @return An object of survival's class `survfit` or `concordance`.
#' @examples
#' library(survival)
#' fit <- ridge_fit(Surv(time, status) ~ karno + age + celltype, veteran, family = "cox", lambda = 10)
#' patients <- data.frame(karno = c(40, 80), age = 60, celltype = "adeno")
#' summary(survfit(fit, patients), times = c(30, 180))
#' predict(fit, patients, type = "survival", times = c(30, 180))
#' concordance(fit)
#' @order 1
#' @exportS3Method survival::survfit
survfit.ridge_path <- function(formula, newdata = NULL, s = NULL, ..., lambda = NULL, newx = NULL, newoffset = NULL,
                               newstrata = NULL, se.fit = NULL, conf.int = 0.95,
                               conf.type = c("log", "log-log", "plain", "logit", "arcsin"), censor = NULL) {
  check_no_dots(...)
  fit <- fit_of(formula)
  lambda <- penalty_of(formula, s, lambda)
  conf.type <- check_choice(conf.type, "conf.type", c("log", "log-log", "plain", "logit", "arcsin"))
  has_covariance <- has_inference(fit) && !has_kernel(fit) && length(fit$predictors) <= engine_direct_order()
  se.fit <- check_flag(se.fit %||% (has_covariance || !missing(conf.int)), "se.fit")
  if (se.fit && has_kernel(fit)) {
    abort("unavailable", "A model with a kernel has survival curves, but not their standard errors.")
  }
  if (isTRUE(censor)) rows_of(fit, "`censor = TRUE`")
  baseline <- baseline_of(fit, lambda, "`survfit()`", se.fit)
  if (!check_flag(censor %||% TRUE, "censor")) baseline$table <- at_event_times(baseline$table)
  newdata <- one_newdata(newdata, newx)
  if (is.null(newdata) && !is.null(newoffset %||% newstrata)) {
    abort("argument", "`newoffset` and `newstrata` go only with `newdata`.")
  }
  rows <- if (is.null(newdata)) typical_row(fit, baseline) else new_rows(fit, newdata, newoffset)
  if (rows$x$nrow == 0L) abort("data", "`newdata` has no rows.")
  strata <- new_strata(fit, baseline$strata, newdata, newstrata, rows$x$nrow)
  cells <- curve_cells(baseline, rows, if (!is.null(baseline$strata)) strata)
  risks <- exp(as.vector(linear_predictor(fit, rows, lambda)) - baseline$level)
  risks[is.na(strata)] <- NA
  table <- baseline$table
  cumhaz <- cells$shape(table$cumhaz[cells$time] * risks[cells$row])
  curves <- c(
    list(n = cells$n), lapply(table[c("time", "n.risk", "n.event", "n.censor")], `[`, cells$times),
    list(surv = exp(-cumhaz), cumhaz = cumhaz), if (!is.null(cells$strata)) cells["strata"]
  )
  if (se.fit) {
    covariance <- vcov.ridge_path(formula, s = lambda)
    errors <- cells$shape(risks[cells$row] * hazard_errors(fit, table, rows, cells, covariance))
    conf.int <- check_fraction(conf.int, "conf.int")
    curves <- c(
      curves, list(std.err = errors, logse = TRUE, std.chaz = errors),
      survival::survfit_confint(curves$surv, errors, TRUE, conf.type, conf.int),
      list(conf.type = conf.type, conf.int = conf.int)
    )
  }
  structure(c(curves, list(call = own_call(match.call(), "survfit"))), class = c("survfitcox", "survfit"))
}

#' @rdname survfit.ridge_path
#' @exportS3Method survival::survfit
survfit.cv_ridge <- survfit.ridge_path

# As coxph() centres its columns.
typical_row <- function(fit, baseline) {
  means <- column_means(fit)
  is_dummy <- has_two_values(fit) & rowSums(matrix(column_ranges(fit) %in% -1:1, ncol = 2L)) == 2L
  list(
    x = new_columns(list(t(replace(means, is_dummy, 0))), 1L), offset = baseline$offset,
    features = if (has_kernel(fit)) matrix(0, 1L, sum(kernel_widths(fit$map)))
  )
}

# The layout of survfit(). Each cell of its results is for one `row`, and one `time` of the baseline. Rows whose
# `strata` are given have their curves end to end. Any others have a column each, of all the `times`.
curve_cells <- function(baseline, rows, strata) {
  count <- rows$x$nrow
  names <- rows$row_names %||% seq_len(count)
  by_stratum <- split(seq_len(nrow(baseline$table)), factor(baseline$table$stratum, seq_along(baseline$n)))
  if (!is.null(strata)) {
    strata[is.na(strata)] <- 1L
    sizes <- stats::setNames(lengths(by_stratum)[strata], names)
    time <- unlist(by_stratum[strata], use.names = FALSE)
    return(list(
      row = rep(seq_len(count), sizes), time = time, times = time, n = baseline$n[strata], strata = sizes,
      shape = identity
    ))
  }
  times <- seq_len(nrow(baseline$table))
  list(
    row = rep(seq_len(count), each = length(times)), time = rep(times, count), times = times, n = baseline$n,
    strata = if (!is.null(baseline$strata)) stats::setNames(lengths(by_stratum), baseline$strata),
    shape = \(values) if (count == 1L) values else matrix(values, ncol = count, dimnames = list(NULL, names))
  )
}

# For each cell, over its row's risk. With H and g the baseline's `cumhaz` and `gradient`, the slopes add the variance
# of (H x - g)'b.
hazard_errors <- function(fit, table, rows, cells, covariance) {
  x <- columns_as_matrix(rows$x) - rep(column_means(fit), each = rows$x$nrow)
  # Slopes that cannot be estimated have no variance to add.
  covariance[is.na(covariance)] <- 0
  products <- product(table$gradient, covariance)
  hazards <- table$cumhaz[cells$time]
  cross <- unlist(Map(
    \(times, row) products[times, , drop = FALSE] %*% x[row, ], split(cells$time, cells$row), unique(cells$row)
  ), use.names = FALSE)
  slopes <- hazards^2 * rowSums(x %*% covariance * x)[cells$row] - 2 * hazards * cross +
    rowSums(products * table$gradient)[cells$time]
  sqrt(table$variance[cells$time] + pmax(slopes, 0))
}
