#' Choose the penalty
#'
#' @description
#' Finds the penalty that predicts best, and fits the model. Call it as you would [lm()], `cv_ridge(y ~ ., data)`, or as
#' you would `cv.glmnet()`, `cv_ridge(x, y)`. Then use `plot()`, `coef()`, `summary()` and `predict()` on the result.
#' `vignette("exactridge")` goes through an example.
#'
#' Most calls need only the first row of these arguments. [exactridge-support] says which go together.
#'
#' | For | Arguments |
#' |---|---|
#' | **Most calls** | `formula` and `data`, or `x` and `y`; `family`; `alpha = 1` for the lasso |
#' | How the error is estimated | `method`, `type.measure`, `nfolds`, `repeats`, `stratify` |
#' | Rows that are not independent | `groups`, `time`, `gap`, `splits`, `foldid` |
#' | Several penalties | `blocks`, `per.response` |
#' | Keeping the held-out predictions | `keep` |
#' | The model itself | All the others, as in [ridge_fit()] |
#'
#' @section Methods:
#' * `"kfold"` equals refitting on each training set, centred and scaled from that set alone. The
#'   same seed gives the same folds as `cv.glmnet()`.
#' * `"loo"` is computed in closed form. It equals refitting without each row in turn, with the scale of each
#'   column held at its full-data value. (`nfolds = n` also rescales the columns.) For the other families
#'   of [glm()] it is an approximation, by one Newton step from the full fit, which underestimates the
#'   error if classes separate or one row dominates the fit. Its search therefore stops at the end of the
#'   default path if the fit there is saturated, and otherwise at most two decades (factors of ten) below it.
#'   Where the approximation is poor, use `nfolds = n`.
#' * `"gcv"` is `(RSS/n) / (1 - (df + 1)/n)^2`. It is unreliable when the fit nearly interpolates the data, so
#'   with at least `0.9 n` predictors its default path stops at `df = 0.9 (n - 1)`.
#' * `"reml"` is -2 times the restricted log-likelihood of the mixed model in which the penalised
#'   coefficients are independent normal, up to a constant. For other families it is Laplace's approximation.
#'
#' GCV needs a gaussian response, and Cox has no `"loo"`. The multinomial family has only `"kfold"`, and so have the
#' lasso, the elastic net and any fit with bounds.
#'
#' `cvm` is the weighted mean held-out loss, and `cvsd` its standard error between folds (or between rows, if
#' the folds average fewer than three rows). With `repeats`, both are averaged over the repeats.
#'
#' @section Splits:
#' Random folds suit independent rows. For other data, give one of `groups`, `time`, `splits` or `foldid`;
#' `vignette("validation")` helps to choose. Each equals refitting on every training set.
#'
#' `time` predicts the future from the past. If there are `T` different times, the test blocks are the last `nfolds`
#' runs of `T %/% (nfolds + 1)` times. Each is predicted from all the earlier rows, less the last `gap` time points.
#' Rows with the same time stay together, and the rows may be in any order.
#'
#' `splits` number the rows of the data as given, before `subset` or `na.action` drops any. A row that is listed twice
#' counts twice, as in a bootstrap sample, and test sets may overlap. A split is an error if it has a row in both
#' halves, a row that does not exist, or an empty half. If dropping rows empties its test set, it is left out and
#' counted. With one split, `cvsd` is between rows; AUC, C and Cox's deviance then have none.
#'
#' @section Rare outcomes:
#' A held-out row is left out if its training set lacks its class (for counts, if the row's count is positive
#' and every training count is zero). A whole fold is left out if the measure is undefined in it: if it has no
#' weight, if it has no pair of rows for AUC or C to compare, or if unpenalised columns separate its training
#' set. The printout counts both. If random folds would leave AUC or C undefined, or put every event in one
#' fold, they are drawn again, stratified by the outcome.
#'
#' @section Where the search ends:
#' With the default path, the local minima that could be the lowest are refined, and the best penalty is added to the
#' path. The error at `lambda.min` is then within 0.1% of the minimum over all penalties.
#'
#' On large data most of the time would go to penalties far below the best. So the default path ends once the
#' error has clearly risen, provided that the data show no second minimum lower down. For gaussian fits the
#' evidence is GCV, which must stay 5% above its minimum at every smaller penalty. For the other families it is a
#' rough cross-validation, with a quadratic model of how far its error could fall again.
#'
#' The search continues below the default path as long as the error keeps falling. If that path ended early,
#' the search also continues until the error is at least 1% above its minimum. It has three limits. When one of them
#' affects the result, the printout gives the smallest penalty that was searched.
#'
#' * If the classes are separated in the held-out rows too, the deviance keeps falling and no penalty is best.
#'   For families other than gaussian, the search therefore ends ten decades below the path, or six for Cox.
#' * On large data that are solved iteratively, the search ends four decades below the path for gaussian fits
#'   and six for the others. It also ends at a penalty that needs more than a few thousand iterations.
#' * On dense gaussian data with more than 2,500 rows and columns, the search ends once the error levels off, if
#'   smaller penalties would be much slower.
#'
#' The lasso and the elastic net search below their default path too. On small data they always look four decades
#' lower for a second minimum (two for wide gaussian data and for tall data of other families). On large data each
#' smaller penalty costs more than the last, so the search has a budget: it ends once the error is 2% and one
#' standard error above its minimum, at a penalty 1.5 to 3 times below the best. The printout names that penalty.
#' Give `lambda.min.ratio` to score a whole path.
#'
#' Misclassification, AUC and C are step functions of the penalty, so they are not refined. Where the path ended
#' because the deviance had risen, they are followed further, to a decade below their best value.
#'
#' @inheritParams ridge_fit
#' @param method `"kfold"`, `"loo"`, `"gcv"` or `"reml"`.
#' @param nfolds A whole number, at least 2.
#' @param foldid A vector with each row's fold, as numbers or text, or a matrix with a column for each
#'   repeat. Looked up in `data` first.
#' @param groups A vector of labels, looked up in `data` first. Rows with one label share a fold.
#' @param splits An rsample `rset`, or a list of `list(train =, test =)` row numbers; see Splits.
#' @param time A vector of numbers, dates or date-times, or text such as `"2024-12-31"`, looked up in `data` first. It
#'   asks for forward validation; see Splits.
#' @param gap A whole number: how many time points to skip between each training set and its test block.
#' @param stratify Logical: give the random folds equal shares of each class, of the events, or of each quartile of the
#'   response (of the first, if there are several)? With `groups`, whole groups are shared out, by their mean.
#' @param repeats A whole number: how many times to draw the folds.
#' @param type.measure The loss, defined as in glmnet. Gaussian: `"mse"` (the default) or `"mae"`. Otherwise
#'   `"deviance"` (the default); `"mse"` and `"mae"` except for Cox; `"class"` for classes; `"auc"` for two
#'   classes; `"C"` for Cox. The last two are maximised. Unlike glmnet's, the deviance does not keep
#'   probabilities within `[1e-5, 1 - 1e-5]`, so a confident mistake counts in full. For Cox, a fold's
#'   deviance is that of all the rows minus that of its training set, and always uses Breslow's rule for ties.
#' @param per.response Logical: choose a penalty for each of several gaussian responses? `cvm` and the other
#'   curves then have a column for each response, and `lambda.min` and `lambda.1se` an element for each.
#' @param keep Logical: return the held-out predictions and the folds?
#' @return A list of class `cv_ridge`. Every method of a `ridge_path` works on it, at
#'   `s = "lambda.min"` unless told otherwise.
#' * `lambda`, `cvm`, `cvsd`, `cvup`, `cvlo`: the penalties, the measure at each, its standard error, and
#'   `cvm` plus and minus that. GCV and REML have no standard error.
#' * `lambda.min`: the largest penalty with the best `cvm`. `lambda.1se`: the largest penalty whose `cvm` is
#'   within one `cvsd` of the best. `index`: their positions.
#' * `nzero`: the number of predictors that have a slope at each penalty.
#' * `alpha`: the one that this result is for. If several were given it is the best, and the data frame `alphas`
#'   holds all their curves, on the same folds, with `is.min` marking each one's best penalty.
#' * `name`: the measure. `scheme`: the folds or splits, in words. `left.out`: the numbers of `rows` and `folds` that
#'   could not be scored.
#' * `search.end`: why no smaller penalty was tried: `"complete"`, `"overfitted"` (the error has risen for
#'   good), `"saturated"` (the fit explains practically all the deviance), `"budget"` (the search reached its
#'   limit on work), `"interpolation"` (GCV) or `"requested"` (the penalties were given).
#' * `block.lambda`, `block.df`, `variance`: each block's penalty and degrees of freedom, and after REML the variance
#'   components; see [ridge_structure].
#' * `fit`: the [ridge_fit()] on all the rows, also available as `$glmnet.fit`.
#' * `fit.preval`, `foldid`: with `keep = TRUE`. Repeats add a last dimension to each. With `time` or `splits`, rows
#'   that are never tested have `NA`, and no row may be tested twice.
#' @seealso [ridge_assess()] for an honest estimate of the chosen model's error.
#' @examples
#' set.seed(1)
#' cv <- cv_ridge(fat ~ ., tecator)
#' cv
#' predict(cv, tecator[1:3, ])
#' cv_ridge(Employed ~ ., longley, method = "loo")
#' cv_ridge(fat ~ ., tecator, alpha = c(0, 0.5, 1))
#' @export
cv_ridge <- function(x, y, family = "gaussian", lambda = NULL, ...,
                     method = c("kfold", "loo", "gcv", "reml"), nfolds = 10, foldid = NULL,
                     groups = NULL, repeats = 1, type.measure = "default", keep = FALSE,
                     splits = NULL, time = NULL, gap = 0, stratify = FALSE,
                     per.response = FALSE, ties = c("efron", "breslow"),
                     formula, data, weights = NULL, offset = NULL, subset = NULL, na.action = NULL,
                     contrasts = NULL, standardize = TRUE, intercept = TRUE, penalty.factor = NULL,
                     nlambda = 100, lambda.min.ratio = NULL, df = NULL,
                     lambda.scale = c("textbook", "glmnet"), alpha = NULL, model = TRUE, sparse = FALSE,
                     threads = NULL, lower.limits = -Inf, upper.limits = Inf, exclude = NULL, dfmax = NULL,
                     type.multinomial = c("ungrouped", "grouped"), cox.ties = ties,
                     blocks = NULL, penalty.matrix = NULL, target = NULL, kernel = NULL) {
  check_fitting_dots(...)
  call <- own_call(match.call(), "cv_ridge")
  spec <- new_spec(
    input = input_spec(
      call, given_in(call, x = x, y = y, formula = formula, data = data),
      given_in(
        call, weights = rlang::enquo(weights), offset = rlang::enquo(offset), subset = rlang::enquo(subset),
        foldid = rlang::enquo(foldid), groups = rlang::enquo(groups), time = rlang::enquo(time)
      ),
      na.action, contrasts, sparse
    ),
    family = check_family(family, family_parameters(
      given_in(call, ties = ties, cox.ties = cox.ties, type.multinomial = type.multinomial)
    )),
    penalty = penalty_spec(
      lambda, df, nlambda, lambda.min.ratio, penalty.factor, alpha, lambda.scale, has_scale = !missing(lambda.scale),
      lower.limits, upper.limits, exclude, dfmax_of(dfmax, ...)
    ),
    standardize, intercept, model, threads
  )
  spec <- with_validation(spec, method, type.measure, nfolds, repeats, keep, per.response, splits, gap, stratify)
  spec <- with_structure(spec, blocks, penalty.matrix, target, kernel)
  design <- structured_design(spec, new_design(spec))
  check_tunable_blocks(spec, length(design$blocks$names))
  problem <- new_problem(spec, design)
  tuning <- list(
    scheme = new_scheme(spec$validation, design), path = spec$penalty$path, alpha = spec$penalty$alpha,
    blocks = design$blocks, factors = if (length(design$blocks$names) > 1L) design$factors, threads = spec$threads
  )
  cv <- tune_penalty(tuning, design, problem, spec$input$call)
  cv$fit <- original_fit(cv$fit, design)
  cv$nzero <- cv$fit$nzero
  can_nest <- is.null(design$summary) || is_nestable_in_chunks(tuning$scheme, design$family)
  if (spec$keeps_data && can_nest) cv$tuning <- tuning
  cv
}

# `tuning` holds all the choices of a validation, which ridge_assess() repeats on other rows. It has `factors` if those
# of its blocks are to be tuned.
tune_penalty <- function(tuning, design, problem, call) {
  problem$settings$alpha <- tuning$alpha
  penalties <- requested_penalties(tuning$path, problem, tuning$threads)
  # The search needs both ends of the default path.
  penalties$nlambda <- max(penalties$nlambda, 2L)
  if (is.null(tuning$factors)) {
    return(
      new_cv_ridge(engine_validate(problem, penalties, tuning$scheme, tuning$threads), tuning, design, problem, call)
    )
  }
  problem$settings$penalty.factor <- tuning$factors
  tuned <- tune_blocks(problem, penalties, tuning)
  problem$settings$penalty.factor <- tuned$factors
  cv <- new_cv_ridge(list(tuned$validation), tuning, design, problem, call)
  by_block <- function(values) stats::setNames(values, tuning$blocks$names)
  cv$block.lambda <- by_block(tuned$ratios * cv$lambda.min)
  cv$block.df <- by_block(tuned$df)
  cv$fit$call$penalty.factor <- if (is.null(call$penalty.factor)) by_block(tuned$ratios) else quote(`<tuned>`)
  cv
}
