#' Predictions, fitted values and residuals
#'
#' Exact at any penalty. Columns are matched by name wherever both the fit and `newdata` have names,
#' and by position otherwise. A row with a missing value gives `NA`.
#'
#' @inheritParams coef.ridge_path
#' @param newdata A data frame, or a dense or sparse matrix. The default is the fit's own rows. For an Arrow,
#'   dbplyr or sparklyr table, the result is that table, still lazy, with a new column `.pred`. The model's
#'   terms must then be numeric columns or factors, and a level that the fit never saw gives `NA`.
#' @param type For predictions: `"link"`, the linear predictor (for Cox, `x %*% beta` uncentred);
#'   `"response"`, the mean, probability or relative risk; `"class"`; `"coefficients"`, which is always
#'   a matrix; or `"nonzero"`, the positions of the predictors that have a slope, as a list if there are several
#'   penalties, and within a list of the classes if those are selected separately; or, for Cox at one penalty,
#'   `"survival"`, the probability of surviving past each of `times`, as rows by times; or `"kernel"`, the part of the
#'   linear predictor that comes from the kernels, such as breeding values. For residuals:
#'   `"response"`, `"pearson"` or `"deviance"`, with the defaults of [lm()] and [glm()];
#'   for Cox, `"martingale"`.
#' @param newx Another name for `newdata`.
#' @param newoffset A numeric vector: the offset of the new rows. A fit from `x` and `y` with an `offset`
#'   requires it. Without it, a formula fit's `offset()` term or `offset` argument is evaluated in `newdata`,
#'   which must have the columns that it uses. If a fit has both, `newoffset` replaces the argument and is
#'   added to the term.
#' @param se.fit Logical: also return standard errors?
#' @param interval `"confidence"` and `"prediction"`, like the standard errors, come from [vcov.ridge_path()].
#'   `"jackknife"` is the distribution-free jackknife+ prediction interval, whose coverage of exchangeable new
#'   rows is at least `2 * level - 1`, and in practice about `level`.
#' @param level A number between 0 and 1: the coverage of `interval`.
#' @param weights A numeric vector: the weights of the new rows, for a prediction interval. They default to 1,
#'   and for the fit's own rows to their weights.
#' @param newkernel For a fit with a `kernel`: a matrix of the new rows by the training rows, or a named list of them.
#'   Rows and columns are matched by name where they have names, and further ones are ignored. It is not needed for new
#'   rows that the fit's own kernel names. A model without predictors needs no `newdata` beside it.
#' @param times A numeric vector. A time past the longest follow-up gets the survival there, with a warning.
#' @param newstrata A vector: the strata of `newdata`, as the fit labels them. A formula fit finds them in `newdata`.
#' @return A vector with a value for each row, or a matrix with a column for each penalty. Several
#'   responses or classes add a middle dimension. With
#'   `interval`, a matrix with columns `fit`, `lwr` and `upr`; with `se.fit`, a list as from
#'   [predict.lm()].
#' @examples
#' fit <- ridge_fit(mpg ~ wt + hp, mtcars, lambda = 5)
#' predict(fit, data.frame(wt = 3, hp = c(100, 200)))
#' predict(fit, mtcars[1:3, ], interval = "prediction")
#' head(residuals(fit))
#' @export
predict.ridge_path <- function(object, newdata = NULL, s = NULL,
                               type = c("link", "response", "class", "coefficients", "nonzero", "survival", "kernel"),
                               ...,
                               newx = NULL, lambda = NULL, newoffset = NULL, drop = TRUE, se.fit = FALSE,
                               interval = c("none", "confidence", "prediction", "jackknife"),
                               level = 0.95, weights = NULL, times = NULL, newstrata = NULL, newkernel = NULL) {
  fit <- fit_of(object)
  check_solving_dots(fit, ...)
  curves <- if (supports(family_of(fit$settings), "survival")) "survival"
  types <- c(prediction_types(fit), slope_types, curves, if (has_kernel(fit)) "kernel")
  type <- check_choice(if (missing(type)) "link" else type, "type", types)
  interval <- check_choice(interval, "interval", c("none", "confidence", "prediction", "jackknife"))
  is_uncertain <- check_flag(se.fit, "se.fit") || interval != "none"
  # ggplot2 passes `level` whether or not it asks for an interval.
  level <- check_fraction(level, "level")
  check_prediction_request(type, is_uncertain, interval, weights, newoffset %||% newkernel, drop)
  check_survival_request(type, is_uncertain, times, newstrata)
  if (type %in% slope_types) {
    return(predict_slopes(fit, penalties_of(object, s, lambda), type, drop))
  }
  newdata <- one_newdata(newdata, newx)
  if (is_lazy(newdata)) {
    if (has_kernel(fit) || !is.null(newkernel)) abort("unavailable", "A lazy table cannot be predicted with a kernel.")
    if (is_uncertain) abort("unavailable", "A lazy table gets no standard errors or intervals.")
    return(predict_lazily(fit, newdata, penalty_of(object, s, lambda), type, newoffset))
  }
  rows <- new_rows(fit, newdata, newoffset, newkernel, is_kernel_only = type == "kernel")
  if (type == "survival") {
    return(predict_survival(fit, rows, penalty_of(object, s, lambda), times, newdata, newstrata))
  }
  if (is_uncertain) {
    wanted <- list(type = type, se.fit = se.fit, interval = interval, level = level)
    return(predict_uncertainty(fit, rows, penalty_of(object, s, lambda), wanted, weights))
  }
  lambda <- penalties_of(object, s, lambda)
  link <- if (type == "kernel") {
    by_model(kernel_part(fit$map, rows, solve_at(fit, lambda)), fit, rows$row_names)
  } else {
    linear_predictor(fit, rows, lambda)
  }
  values <- switch(type,
    link = ,
    kernel = link,
    response = family_of(fit$settings)$mean(link),
    class = likeliest_class(if (is.matrix(link)) family_of(fit$settings)$mean(link) - 0.5 else link, fit$levels)
  )
  values <- pad_rows(drop_penalty(values, drop), rows$na.action)
  if (type == "class" && !is.matrix(values)) factor(values, fit$levels) else values
}

one_newdata <- function(newdata, newx) {
  if (!is.null(newdata) && !is.null(newx)) abort("argument", "Give `newdata` or `newx`, not both.")
  newdata %||% newx
}

check_survival_request <- function(type, is_uncertain, times, newstrata) {
  if (type != "survival" && !is.null(times %||% newstrata)) {
    abort("argument", "`times` and `newstrata` go only with `type = \"survival\"`.")
  }
  if (type == "survival" && is_uncertain) abort("argument", "For the uncertainty of survival, use `survfit()`.")
}

# glmnet's spellings of what needs no new rows.
slope_types <- c("coefficients", "nonzero")

predict_slopes <- function(fit, lambda, type, drop) {
  models <- solve_at(fit, lambda)
  if (type == "coefficients") {
    return(drop_penalty(coefficient_array(fit, models), drop && !is.null(fit$outputs)))
  }
  positions <- function(outputs = TRUE) {
    found <- nonzero_slopes(fit, lambda, models, outputs)
    if (drop && length(found) == 1L) found[[1L]] else found
  }
  is_common <- is.null(fit$outputs) || family_of(fit$settings)$is_grouped
  if (is_common) positions() else lapply(stats::setNames(seq_along(fit$outputs), fit$outputs), positions)
}

prediction_types <- function(fit) c("link", "response", if (!is.null(fit$levels)) "class")

check_prediction_request <- function(type, is_uncertain, interval, weights, newoffset, drop) {
  check_flag(drop, "drop")
  if (type %in% slope_types && (is_uncertain || !is.null(newoffset))) {
    abort(
      "argument", "`type = \"%s\"` cannot use `se.fit`, `interval`, `newoffset` or `newkernel`. See `confint()`.", type
    )
  }
  if (type == "kernel" && is_uncertain) abort("argument", "`type = \"kernel\"` cannot use `se.fit` or `interval`.")
  if (!is.null(weights) && interval != "prediction") {
    abort("argument", "`weights` goes only with `interval = \"prediction\"`.")
  }
  if (is_uncertain && !isTRUE(drop)) {
    abort("argument", "`se.fit` and `interval` describe one penalty, so `drop` must be TRUE.")
  }
}

# The likeliest class for each row and penalty; a tie goes to the first. Two classes have one score, and a positive one
# favours the second.
likeliest_class <- function(link, levels) {
  slices <- if (is.matrix(link)) list(0 * link, link) else output_slices(link)
  top <- do.call(pmax, slices)
  best <- rep(NA_integer_, length(top))
  for (k in rev(seq_along(slices))) best[which(slices[[k]] == top)] <- k
  last <- length(dim(link))
  matrix(levels[best], nrow(link), dim(link)[last], dimnames = dimnames(link)[c(1L, last)])
}
