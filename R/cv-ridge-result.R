# The result of cv_ridge().

# `results` has one for each `alpha`. The first of the best is kept.
new_cv_ridge <- function(results, tuning, design, problem, call) {
  path <- tuning$path
  scheme <- tuning$scheme
  for (result in results) check_within_dfmax(result$fit, path$dfmax)
  alphas <- problem$settings$alpha
  best <- which.min(vapply(results, function(result) min(comparable(result$mean, scheme)), 0))
  result <- results[[best]]
  problem$settings$alpha <- alphas[best]
  fit_call <- call[names(call) %in% c("", names(formals(ridge_fit)))]
  fit_call[[1L]] <- quote(ridge_fit)
  if (length(alphas) > 1L) fit_call$alpha <- alphas[best]
  fit <- new_ridge_path(result$fit, design, problem, fit_call)
  has_measure <- "type.measure" %in% validation_methods[[scheme$method]]
  cv <- c(list(lambda = fit$lambda), choose_penalties(result, fit, scheme), list(
    nzero = fit$nzero,
    alpha = alphas[best],
    name = measure_labels[if (has_measure) scheme$measure else scheme$method],
    method = scheme$method,
    scheme = scheme$label,
    nfolds = if (scheme$method == "kfold") scheme$nfolds,
    repeats = length(scheme[["folds"]]),
    limit = limit_reached(result, fit$lambda, path),
    search.end = result$end,
    left.out = c(rows = result$rows_left_out, folds = result$folds_left_out + sum(scheme$unscored)),
    call = call,
    fit = fit
  ))
  if (length(alphas) > 1L) cv$alphas <- do.call(rbind, Map(curve_table, results, alphas, list(scheme)))
  if (length(tuning$blocks$names) == 1L && !scheme$per_response) {
    cv$block.lambda <- stats::setNames(cv$lambda.min, tuning$blocks$names)
  }
  if (scheme$method == "reml") {
    responses <- length(result$dispersions) / length(fit$lambda)
    dispersions <- result$dispersions[(cv$index[1L, ] - 1L) * responses + seq_len(responses)]
    with_rows <- replace(fit, "data", list(design$data))
    cv$variance <- variance_components(
      with_rows, unname(cv$lambda.min), dispersions, tuning$blocks, names(design$map$kernels)
    )
  }
  check_events_scored(result$rows_left_out / max(cv$repeats, 1L), design)
  if (scheme$keep) cv <- c(cv, kept_predictions(result$predictions, fit, design$data, scheme))
  class(cv) <- "cv_ridge"
  cv
}

# Discrete measures tie often. They are compared to so many digits, so that rounding does not break the ties.
discrete_measure_digits <- 12L

comparable <- function(losses, scheme) {
  if (scheme$measure %in% discrete_measures) signif(losses, discrete_measure_digits) else losses
}

curve_table <- function(result, alpha, scheme) {
  curve <- choose_penalties(result, result$fit, scheme)
  data.frame(
    alpha, lambda = result$fit$lambda, curve[c("cvm", "cvsd", "cvup", "cvlo")], nzero = result$fit$nzero,
    is.min = seq_along(curve$cvm) == curve$index[1L]
  )
}

# The curve and both choices; with `per.response`, a column or an element for each response.
choose_penalties <- function(result, fit, scheme) {
  as_curves <- function(values) {
    matrix(values, length(fit$lambda), byrow = TRUE, dimnames = list(NULL, if (scheme$per_response) fit$outputs))
  }
  losses <- as_curves(result$mean)
  errors <- as_curves(replace(result$error, is.na(result$error), NA_real_))
  compared <- comparable(losses, scheme)
  choose <- function(k) {
    best <- which.min(compared[, k])
    c(min = best, `1se` = which(losses[, k] <= losses[best, k] + errors[best, k])[1L])
  }
  index <- vapply(seq_len(ncol(losses)), choose, integer(2L))
  colnames(index) <- colnames(losses) %||% "Lambda"
  cvm <- if (scheme$measure %in% ranking_measures) -losses else losses
  curves <- list(cvm = cvm, cvsd = errors, cvup = cvm + errors, cvlo = cvm - errors)
  chosen <- function(row) stats::setNames(fit$lambda[index[row, ]], colnames(losses))
  c(
    if (scheme$per_response) curves else lapply(curves, as.vector),
    list(lambda.min = chosen(1L), lambda.1se = chosen(2L), index = index)
  )
}

# Which end of the path is best: "null" (the largest penalty), "unpenalised", "floor" (the smallest that was
# searched) or "none". A best penalty at an end of the user's own path is a warning instead.
limit_reached <- function(result, lambda, path) {
  limit <- c(result$limits[result$limits != "none"], "none")[1L]
  has_default_start <- is.null(path$lambda %||% path$df)
  is_cut <- !is.null(path$dfmax) && length(lambda) < if (has_default_start) path$nlambda else length(path$lambda)
  if (limit == "smallest" && is_cut) {
    warn("The best penalty is the last before `dfmax` ended the path. A larger model may be better.")
    "none"
  } else if (limit != "none" && result$end == "requested" && !(limit == "largest" && has_default_start)) {
    best <- if (limit == "largest") lambda[1L] else lambda[length(lambda)]
    warn(
      "The best penalty, %s, is the %s of those given%s.", format(best, digits = 4L), limit,
      if (best > 0) ". A better one may lie beyond it; the default path searches them all" else ""
    )
    "none"
  } else if (length(result$limits) > 1L) {
    "none"
  } else {
    switch(limit, none = "none", largest = "null", smallest = if (result$end == "complete") "unpenalised" else "floor")
  }
}

# Without the rarer outcome, a measure rewards a model that is sure of the other.
check_events_scored <- function(left_out, design) {
  if (left_out > 0 && left_out == length(design$family$rare_rows(design$data))) {
    warn("The rarer outcome lies in one fold alone, so none of it was scored and no penalty can be judged best.")
  }
}

kept_predictions <- function(predictions, fit, data, scheme) {
  complete <- function(held_out) {
    if (!is.null(data$offset)) held_out <- held_out + as.vector(data$offset)
    if (anyNA(held_out) && !is.null(data$weights)) {
      # A row that no model was trained on is held out of the full fit too.
      absent <- is.na(held_out) & data$weights == 0
      held_out[absent] <- linear_predictor(fit, data, fit$lambda)[absent]
    }
    by_model(held_out, fit, data$row_names)
  }
  combine <- function(parts) if (length(parts) == 1L) parts[[1L]] else simplify2array(parts, except = NULL)
  folds <- if (is.null(scheme[["splits"]])) scheme$folds else list(testing_split(scheme))
  list(
    fit.preval = combine(lapply(predictions, complete)),
    foldid = combine(folds %||% list(seq_len(data$x$nrow)))
  )
}

# Scripts written for glmnet call the fit `glmnet.fit`.
#' @export
`$.cv_ridge` <- function(x, name) x[[name]]

#' @export
`[[.cv_ridge` <- function(x, i, ...) .subset2(x, if (identical(i, "glmnet.fit")) "fit" else i)
