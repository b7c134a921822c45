#' Choose the ridge penalty
#'
#' Scores a path of penalties and fits it on all the rows. With the default path, each competitive
#' minimum is refined and the winner added, so that the error at `lambda.min` is within 0.1% of the
#' least over all penalties.
#'
#' @section Methods:
#' * `"kfold"` equals refitting on each training set, centred and scaled from that set alone. The
#'   same seed gives the same folds as `cv.glmnet()`.
#' * `"loo"` equals a refit without each row, with the columns' scales held at their full-data
#'   values, in closed form. (`nfolds = n` rescales too.) For the binomial and Poisson families it
#'   is the approximation that takes one Newton step from the full fit. That is too hopeful where
#'   classes separate or one row dominates the fit, so its search ends with a saturated path, or two
#'   decades below any other. Use `nfolds = n` on such data.
#' * `"gcv"` is `(RSS/n) / (1 - (df + 1)/n)^2`. It collapses near interpolation, so with at least
#'   `0.9 n` predictors its default path stops at `df = 0.9 (n - 1)`.
#' * `"reml"` is -2 times the restricted log-likelihood of the mixed model in which the penalised
#'   coefficients are independent normal, up to a constant.
#'
#' GCV and REML are gaussian, and the multinomial and Cox families have only `"kfold"`.
#'
#' `cvm` is the weighted mean held-out loss, and `cvsd` its standard error between folds (between
#' rows, under three rows a fold). With `repeats`, both are averaged over the repeats.
#'
#' @section Rare outcomes:
#' A held-out row is left out if its training set lacks its class (for counts, if the row's count is
#' positive and every training count is zero). So is a fold in which the measure is undefined: one with no
#' weight, with no pair for AUC or C to compare, or whose training set is separated by unpenalised
#' columns. The printout counts both. Drawn folds that would leave AUC or C undefined, or put every event
#' in one fold, are drawn again with the events shared out evenly.
#'
#' @section Where the search ends:
#' The search goes below the default path while the error is still falling there. Where that path was
#' cut short (see `lambda`), it also goes on until the error is 1% above its least. It has two limits,
#' and the printout names the smallest penalty searched when one of them matters:
#'
#' * Classes that separate in the held-out rows too have no best penalty, as the deviance falls for ever.
#'   A likelihood's search ends ten decades below its path, or six for Cox.
#' * Where large data are solved by iteration, the search ends four decades below the path for least squares
#'   and six for a likelihood, or at a penalty that takes more than some thousands of iterations.
#'
#' Misclassification, AUC and C move in steps, and are scored on the path alone.
#'
#' @inheritParams ridge_fit
#' @param method `"kfold"`, `"loo"`, `"gcv"` or `"reml"`.
#' @param nfolds A whole number, at least 2.
#' @param foldid A vector with each row's fold, as numbers or text, or a matrix with a column for each
#'   repeat. Looked up in `data` first.
#' @param groups A vector of labels, looked up in `data` first. Rows with one label share a fold.
#' @param repeats A whole number: how many times to draw the folds.
#' @param type.measure The loss, defined as in glmnet. Gaussian: `"mse"` (the default) or `"mae"`.
#'   Otherwise `"deviance"` (the default); `"mse"` and `"mae"` except for Cox; `"class"` for classes;
#'   `"auc"` for two classes; `"C"` for Cox. The last two are maximised. Unlike glmnet's,
#'   the deviance does not keep probabilities within `[1e-5, 1 - 1e-5]`, so a confident mistake costs in full.
#'   Cox's deviance is always Breslow's, and counts what a fold adds to its training set's.
#' @param per.response Logical: choose a penalty for each of several gaussian responses? The curves
#'   then have a column, and the choices an element, for each.
#' @param keep Logical: return the held-out predictions and the folds?
#' @return A list of class `cv_ridge`. Every method of a `ridge_path` works on it, at
#'   `s = "lambda.min"` unless told otherwise.
#' * `lambda`, `cvm`, `cvsd`, `cvup`, `cvlo`: the curve and its band. GCV and REML have no band.
#' * `lambda.min`: the largest minimiser. `lambda.1se`: the largest penalty within one `cvsd` of it.
#'   `index`: their positions.
#' * `name`: the measure. `left.out`: the numbers of `rows` and `folds` that could not be scored.
#' * `search.end`: why no smaller penalty was tried: `"complete"`, `"saturated"`, `"budget"`,
#'   `"interpolation"` (GCV) or `"requested"` (the penalties were given).
#' * `fit`: the [ridge_fit()] on all the rows, also reached as `$glmnet.fit`.
#' * `fit.preval`, `foldid`: with `keep = TRUE`. Repeats add a last dimension to each.
#' @examples
#' set.seed(1)
#' cv <- cv_ridge(fat ~ ., tecator)
#' cv
#' predict(cv, tecator[1:3, ])
#' cv_ridge(Employed ~ ., longley, method = "loo")
#' @export
cv_ridge <- function(x, y, family = "gaussian", lambda = NULL, ...,
                     method = c("kfold", "loo", "gcv", "reml"), nfolds = 10, foldid = NULL,
                     groups = NULL, repeats = 1, type.measure = "default", keep = FALSE,
                     per.response = FALSE, ties = c("efron", "breslow"),
                     formula, data, weights = NULL, offset = NULL, subset = NULL, na.action = NULL,
                     contrasts = NULL, standardize = TRUE, intercept = TRUE, penalty.factor = NULL,
                     nlambda = 100, lambda.min.ratio = NULL, df = NULL,
                     lambda.scale = c("textbook", "glmnet"), alpha = NULL, model = TRUE, sparse = FALSE,
                     threads = NULL) {
  check_no_dots(...)
  job <- new_job(environment(), own_call(match.call(), "cv_ridge"))
  scheme <- check_scheme(environment(), job)
  # The search needs both ends of the default path.
  job$penalties$nlambda <- max(job$penalties$nlambda, 2L)
  new_cv_ridge(engine_validate(job$problem, job$penalties, scheme, threads), job, scheme)
}

validation_arguments <- c("method", "nfolds", "foldid", "groups", "repeats", "type.measure", "keep", "per.response")

check_scheme <- function(args, job) {
  settings <- job$problem$settings
  family <- families[[settings$family]]
  method <- check_choice(args$method, "method", families$gaussian$methods)
  if (!method %in% family$methods) {
    abort(
      "argument", "The %s family has `method` %s, not \"%s\".", settings$family, quoted(family$methods, "\""), method
    )
  }
  measure <- check_choice(args$type.measure, "type.measure", c("default", family$measures))
  if (measure == "default" || (measure == "deviance" && is_least_squares(settings))) measure <- family$measures[1L]
  scheme <- list(
    method = method, measure = measure, keep = check_flag(args$keep, "keep"),
    per_response = check_flag(args$per.response, "per.response")
  )
  if (method == "loo" && measure == "auc") {
    abort("argument", "AUC compares rows held out together, so it needs `method = \"kfold\"`.")
  }
  if (scheme$per_response && settings$family != "mgaussian") {
    abort("argument", "`per.response` needs a matrix of gaussian responses.")
  }
  data <- job$design$data
  rows <- job$design$summary$count %||% if (is.null(data$weights)) data$x$nrow else sum(data$weights > 0)
  if (rows < 2L) abort("data", "Choosing a penalty needs at least two rows, but the data have one.")
  repeats <- check_count(args$repeats, "repeats", most = 10000L)
  nfolds <- check_count(args$nfolds, "nfolds", least = 2L)
  unused <- c(
    if (method != "kfold") intersect(c("foldid", "groups"), names(job$design$extras)),
    if (method != "kfold" && repeats > 1L) "repeats",
    if (method %in% c("gcv", "reml")) c(if (scheme$keep) "keep", if (measure == "mae") "type.measure")
  )
  if (length(unused) > 0L) abort("argument", "`method = \"%s\"` cannot use %s.", method, quoted(unused))
  if (method == "kfold" && is.null(job$design$summary)) {
    scheme$folds <- make_folds(job$design$extras, data, nfolds, repeats, measure, settings$family)
  } else if (method == "kfold") {
    scheme$summaries <- check_fold_summaries(job$design$summaries, rows)
  }
  is_drawn <- method == "kfold" && !"foldid" %in% names(job$design$extras)
  if (!is_drawn && !nfolds %in% c(10L, count_folds(scheme, job))) {
    other <- if (method == "kfold") "foldid" else sprintf("method = \"%s\"", method)
    warn("`nfolds` has no effect beside `%s`.", other)
  }
  scheme
}

count_folds <- function(scheme, job) {
  if (scheme$method == "kfold") max(scheme[["folds"]][[1L]], length(scheme$summaries) + job$design$weightless_folds)
}

measure_names <- c(
  mse = "Mean squared error", mae = "Mean absolute error", gcv = "Generalised cross-validation",
  reml = "-2 restricted log-likelihood", deviance = "Deviance", class = "Misclassification error", auc = "AUC",
  C = "Concordance"
)

new_cv_ridge <- function(result, job, scheme) {
  call <- job$design$call
  fit_call <- call[!names(call) %in% validation_arguments]
  fit_call[[1L]] <- quote(ridge_fit)
  fit <- new_ridge_path(result$fit, job, fit_call)
  cv <- c(list(lambda = fit$lambda), choose_penalties(result, fit, scheme), list(
    name = measure_names[if (scheme$method %in% c("gcv", "reml")) scheme$method else scheme$measure],
    method = scheme$method,
    nfolds = count_folds(scheme, job),
    repeats = length(scheme$folds),
    limit = limit_reached(result, fit$lambda, is.null(job$penalties$lambda %||% job$penalties$df)),
    search.end = result$end,
    capped = result$end == "interpolation",
    left.out = c(rows = result$rows_left_out, folds = result$folds_left_out + weightless_folds(scheme, job)),
    call = call,
    fit = fit
  ))
  check_events_scored(result$rows_left_out / max(cv$repeats, 1L), job$design$data, fit$settings$family)
  if (scheme$keep) cv <- c(cv, kept_predictions(result$predictions, fit, job$design$data, scheme))
  structure(cv, class = "cv_ridge")
}

# The curve and both choices; with `per.response`, a column or an element for each response.
choose_penalties <- function(result, fit, scheme) {
  as_curves <- function(values) {
    matrix(values, length(fit$lambda), byrow = TRUE, dimnames = list(NULL, if (scheme$per_response) fit$outputs))
  }
  losses <- as_curves(result$mean)
  errors <- as_curves(replace(result$error, is.na(result$error), NA_real_))
  # Measures that move in steps tie often, and rounding must not decide between the ties.
  digits <- if (scheme$measure %in% c("class", "auc", "C")) 12L else 22L
  choose <- function(k) {
    best <- which.min(signif(losses[, k], digits))
    c(min = best, `1se` = which(losses[, k] <= losses[best, k] + errors[best, k])[1L])
  }
  index <- vapply(seq_len(ncol(losses)), choose, integer(2L))
  colnames(index) <- colnames(losses) %||% "Lambda"
  cvm <- if (scheme$measure %in% c("auc", "C")) -losses else losses
  curves <- list(cvm = cvm, cvsd = errors, cvup = cvm + errors, cvlo = cvm - errors)
  chosen <- function(row) stats::setNames(fit$lambda[index[row, ]], colnames(losses))
  c(
    if (scheme$per_response) curves else lapply(curves, as.vector),
    list(lambda.min = chosen(1L), lambda.1se = chosen(2L), index = index)
  )
}

# Says where a limit of the default path wins. A best penalty at the user's own end is a warning.
limit_reached <- function(result, lambda, has_default_start) {
  limit <- c(setdiff(result$limits, "none"), "none")[1L]
  if (limit != "none" && result$end == "requested" && !(limit == "largest" && has_default_start)) {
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

# Without its rarer outcome, a measure rewards a model that is sure of the other.
check_events_scored <- function(left_out, data, family) {
  if (left_out > 0 && left_out == length(rarer_rows(data, family))) {
    warn("The rarer outcome lies in one fold alone, so none of it was scored and no penalty can be judged best.")
  }
}

weightless_folds <- function(scheme, job) {
  weights <- job$design$data$weights
  count <- function(folds) sum(tabulate(folds[weights > 0], max(folds)) == 0L)
  if (is.null(weights)) job$design$weightless_folds %||% 0 else sum(vapply(scheme[["folds"]], count, 0))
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
  list(
    fit.preval = combine(lapply(predictions, complete)),
    foldid = combine(scheme$folds %||% list(seq_len(data$x$nrow)))
  )
}

#' @export
`$.cv_ridge` <- function(x, name) x[[name]]

#' @export
`[[.cv_ridge` <- function(x, i, ...) .subset2(x, if (identical(i, "glmnet.fit")) "fit" else i)
