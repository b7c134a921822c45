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
#'   values, in closed form. (`nfolds = n` rescales too.)
#' * `"gcv"` is `(RSS/n) / (1 - (df + 1)/n)^2`. It collapses near interpolation, so with at least
#'   `0.9 n` predictors its default path stops at `df = 0.9 (n - 1)`.
#' * `"reml"` is -2 times the restricted log-likelihood of the mixed model in which the penalised
#'   coefficients are independent normal, up to a constant.
#'
#' `cvm` is the weighted mean held-out loss, and `cvsd` its standard error between folds (between
#' rows, under three rows a fold). With `repeats`, both are averaged over the repeats.
#'
#' @inheritParams ridge_fit
#' @param method `"kfold"`, `"loo"`, `"gcv"` or `"reml"`.
#' @param nfolds A whole number, at least 2.
#' @param foldid A vector with each row's fold, as numbers or text, or a matrix with a column for each
#'   repeat. Looked up in `data` first.
#' @param groups A vector of labels, looked up in `data` first. Rows with one label share a fold.
#' @param repeats A whole number: how many times to draw the folds.
#' @param type.measure `"mse"` (the default) or `"mae"`.
#' @param keep Logical: return the held-out predictions and the folds?
#' @return A list of class `cv_ridge`. Every method of a `ridge_path` works on it, at
#'   `s = "lambda.min"` unless told otherwise.
#' * `lambda`, `cvm`, `cvsd`, `cvup`, `cvlo`: the curve and its band. GCV and REML have no band.
#' * `lambda.min`: the largest minimiser. `lambda.1se`: the largest penalty within one `cvsd` of it.
#'   `index`: their positions.
#' * `name`: the measure.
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
                     formula, data, weights = NULL, offset = NULL, subset = NULL, na.action = NULL,
                     contrasts = NULL, standardize = TRUE, intercept = TRUE, penalty.factor = NULL,
                     nlambda = 100, lambda.min.ratio = NULL, df = NULL,
                     lambda.scale = c("textbook", "glmnet"), alpha = NULL, model = TRUE,
                     threads = NULL) {
  check_no_dots(...)
  job <- new_job(environment(), own_call(match.call(), "cv_ridge"))
  scheme <- check_scheme(environment(), job)
  new_cv_ridge(engine_validate(job$problem, job$penalties, scheme, threads), job, scheme)
}

validation_arguments <- c("method", "nfolds", "foldid", "groups", "repeats", "type.measure", "keep")

check_scheme <- function(args, job) {
  method <- check_choice(args$method, "method", c("kfold", "loo", "gcv", "reml"))
  measure <- check_choice(args$type.measure, "type.measure", c("default", "mse", "deviance", "mae"))
  scheme <- list(
    method = method, measure = if (measure == "mae") "mae" else "mse",
    keep = check_flag(args$keep, "keep")
  )
  data <- job$design$data
  rows <- if (is.null(data$weights)) data$x$nrow else sum(data$weights > 0)
  if (rows < 2L) abort("data", "Choosing a penalty needs at least two rows, but the data have one.")
  repeats <- check_count(args$repeats, "repeats", most = 10000L)
  nfolds <- check_count(args$nfolds, "nfolds", least = 2L)
  unused <- c(
    if (method != "kfold") intersect(c("foldid", "groups"), names(job$design$extras)),
    if (method != "kfold" && repeats > 1L) "repeats",
    if (method %in% c("gcv", "reml")) c(if (scheme$keep) "keep", if (measure == "mae") "type.measure")
  )
  if (length(unused) > 0L) abort("argument", "`method = \"%s\"` cannot use %s.", method, quoted(unused))
  if (method == "kfold") scheme$folds <- make_folds(job$design$extras, data, nfolds, repeats)
  scheme
}

measure_names <- c(
  mse = "Mean squared error", mae = "Mean absolute error", gcv = "Generalised cross-validation",
  reml = "-2 restricted log-likelihood"
)

new_cv_ridge <- function(result, job, scheme) {
  call <- job$design$call
  fit_call <- call[!names(call) %in% validation_arguments]
  fit_call[[1L]] <- quote(ridge_fit)
  fit <- new_ridge_path(result$fit, job, fit_call)
  cvm <- result$mean
  cvsd <- replace(result$error, is.na(result$error), NA_real_)
  best <- which.min(cvm)
  within <- which(cvm <= cvm[best] + cvsd[best])[1L]
  cv <- list(
    lambda = fit$lambda, cvm = cvm, cvsd = cvsd, cvup = cvm + cvsd, cvlo = cvm - cvsd,
    lambda.min = fit$lambda[best], lambda.1se = fit$lambda[within],
    index = matrix(c(best, within), 2L, dimnames = list(c("min", "1se"), "Lambda")),
    name = measure_names[if (scheme$method %in% c("gcv", "reml")) scheme$method else scheme$measure],
    method = scheme$method,
    nfolds = if (scheme$method == "kfold") max(scheme$folds[[1L]]),
    repeats = length(scheme$folds),
    limit = limit_reached(fit$lambda[best], result, job$penalties),
    capped = result$capped,
    call = call,
    fit = fit
  )
  if (scheme$keep) cv <- c(cv, kept_predictions(result$predictions, fit, job$design$data, scheme))
  structure(cv, class = "cv_ridge")
}

# "null" or "unpenalised" where a limit of the default path wins. The user's own end is a warning.
limit_reached <- function(best, result, penalties) {
  is_default <- is.null(penalties$lambda) && is.null(penalties$df)
  ends <- result$ends
  if (ends[1L] == ends[2L] || (best < ends[1L] && best > ends[2L])) {
    return("none")
  }
  is_largest <- best >= ends[1L]
  if (is_default && (is_largest || is.null(penalties$min_ratio))) {
    return(if (is_largest) "null" else if (result$capped) "none" else "unpenalised")
  }
  warn(
    "The best penalty, %s, is the %s of those given%s.",
    format(best, digits = 4L), if (is_largest) "largest" else "smallest",
    if (best > 0) ". A better one may lie beyond it; the default path searches them all" else ""
  )
  "none"
}

kept_predictions <- function(predictions, fit, data, scheme) {
  complete <- function(held_out) {
    if (!is.null(data$offset)) held_out <- held_out + data$offset
    if (anyNA(held_out)) {
      # A row that no model was trained on is held out of the full fit too.
      absent <- is.na(held_out[, 1L])
      held_out[absent, ] <- linear_predictor(fit, data, fit$lambda)[absent, ]
    }
    dimnames(held_out) <- list(data$row_names, penalty_labels(fit$lambda))
    held_out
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
