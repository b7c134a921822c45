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
#'   is the approximation that takes one Newton step from the full fit. That is too unchecked where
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
  call <- own_call(match.call(), "cv_ridge")
  spec <- new_spec(
    input = input_spec(
      call, given_in(call, x = x, y = y, formula = formula, data = data),
      given_in(
        call, weights = rlang::enquo(weights), offset = rlang::enquo(offset), subset = rlang::enquo(subset),
        foldid = rlang::enquo(foldid), groups = rlang::enquo(groups)
      ),
      na.action, contrasts, sparse
    ),
    family = check_family(family, given_in(call, ties = ties)),
    penalty = penalty_spec(
      lambda, df, nlambda, lambda.min.ratio, penalty.factor, alpha, given_in(call, lambda.scale = lambda.scale)
    ),
    standardize, intercept, model, threads
  )
  spec <- with_validation(spec, method, type.measure, nfolds, repeats, keep, per.response)
  design <- new_design(spec)
  problem <- new_problem(spec, design)
  scheme <- new_scheme(spec$validation, design)
  penalties <- requested_penalties(spec, problem)
  # The search needs both ends of the default path.
  penalties$nlambda <- max(penalties$nlambda, 2L)
  result <- engine_validate(problem, penalties, scheme, spec$threads)
  new_cv_ridge(result, spec, design, problem, scheme)
}
