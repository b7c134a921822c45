#' @rdname tidy.ridge_path
#' @export
augment.ridge_path <- function(x, data = NULL, newdata = NULL, s = NULL, type.predict = "link", ...,
                               lambda = NULL, type.residuals = NULL, se_fit = FALSE, interval = "none",
                               conf.level = 0.95, newoffset = NULL, weights = NULL, se.fit = se_fit,
                               level = conf.level) {
  check_no_dots(...)
  s <- s_or_lambda(s, lambda)
  fit <- fit_of(x)
  lambda <- penalty_of(x, s)
  type <- check_choice(type.predict, "type.predict", prediction_types(fit))
  if (is_lazy(newdata)) abort("unavailable", "`augment()` needs rows in memory. `predict()` takes a lazy table.")
  # The columns are computed for the rows that were fitted, and `data` is cut down to them.
  if (inherits(x, "cv_ridge")) x$fit$na.action <- NULL else x$na.action <- NULL
  added <- fitted_columns(
    predict.ridge_path(
      x, newdata, s, type, newoffset = newoffset, se.fit = se.fit, interval = interval, level = level, weights = weights
    ),
    has_limits = is.null(fit$outputs)
  )
  if (!is.null(newdata)) {
    if (!is.null(type.residuals)) abort("argument", "`type.residuals` is for the fitted rows, not for `newdata`.")
    is_one_row <- is.atomic(newdata) && is.null(dim(newdata)) && length(added[[1L]]) == 1L
    return(with_columns(as_table(if (is_one_row) t(newdata) else newdata), added))
  }
  added <- c(added, as_columns(residuals.ridge_path(x, s, type.residuals), ".resid"))
  if (has_inference(fit) && supports(family_of(fit$settings), "influence")) {
    model <- model_at(fit, lambda, "`augment()`")
    added[c(".hat", ".std.resid", ".cooksd")] <- influence_table(fit, model, "`augment()`")
  }
  with_fitted_rows(as_table(data %||% design_table(fit)), added, fit$na.action)
}

#' @rdname tidy.ridge_path
#' @export
augment.cv_ridge <- augment.ridge_path

# A result of predict(), under broom's names. For a single output, a matrix is the fit and its limits.
fitted_columns <- function(predicted, has_limits) {
  if (is.list(predicted)) {
    return(c(fitted_columns(predicted$fit, has_limits), as_columns(predicted$se.fit, ".se.fit")))
  }
  columns <- as_columns(predicted, ".fitted")
  if (has_limits && is.matrix(predicted)) names(columns) <- c(".fitted", ".lower", ".upper")
  columns
}

as_columns <- function(values, name) {
  if (!is.matrix(values)) {
    return(stats::setNames(list(unname(values)), name))
  }
  stats::setNames(lapply(seq_len(ncol(values)), function(k) unname(values[, k])), paste0(name, "_", colnames(values)))
}

design_table <- function(fit) {
  design <- as_table(structure(columns_as_matrix(fit$data$x), dimnames = list(NULL, fit$predictors)))
  if (is.matrix(fit$data$y)) design else new_tibble(c(as_columns(fit$data$y, fit$response), design))
}

with_columns <- function(data, added) new_tibble(c(as.list(data)[!names(data) %in% names(added)], added))

# `data` may still hold the incomplete rows that the fit omitted.
with_fitted_rows <- function(data, added, omitted) {
  rows <- length(added[[1L]])
  if (nrow(data) != rows) {
    if (nrow(data) != rows + length(omitted)) {
      abort("argument", "`data` must have the %s of the fit, not %d.", counted(rows, "row"), nrow(data))
    }
    added <- lapply(added, stats::naresid, omit = omitted)
    if (!inherits(omitted, "exclude")) data <- data[-omitted, , drop = FALSE]
  }
  with_columns(data, added)
}
