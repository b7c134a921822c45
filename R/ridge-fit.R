#' Fit ridge regression, the lasso or the elastic net
#'
#' @description
#' Fits a whole path of penalties, or a single one, exactly. Call it as you would [lm()], `ridge_fit(y ~ ., data)`, or
#' as you would glmnet, `ridge_fit(x, y)`. To have the penalty chosen for you, use [cv_ridge()].
#'
#' Most calls need only the first row of these arguments. [exactridge-support] says which go together.
#'
#' | For | Arguments |
#' |---|---|
#' | **Most calls** | `formula` and `data`, or `x` and `y`; `family`; `lambda` |
#' | The lasso and the elastic net | `alpha`, `dfmax`, `type.multinomial` |
#' | Rows | `weights`, `offset`, `subset`, `na.action`, `ties` |
#' | Columns | `standardize`, `intercept`, `contrasts`, `sparse` |
#' | The path of penalties | `nlambda`, `lambda.min.ratio`, `df`, `lambda.scale` |
#' | Treating some columns differently | `penalty.factor`, `exclude`, `lower.limits`, `upper.limits` |
#' | [Structured penalties][ridge_structure] | `blocks`, `penalty.matrix`, `target`, `kernel` |
#' | Memory and time | `model`, `threads` |
#'
#' @section The model:
#' Gaussian ridge minimises
#' \deqn{\sum_i w_i (y_i - o_i - a - z_i'b)^2 + \lambda \sum_j f_j b_j^2,}{
#'   sum(w * (y - offset - a - z %*% b)^2) + lambda * sum(f * b^2),}
#' where `z` is `x` centred by its weighted mean and, with `standardize = TRUE`, divided by its
#' weighted standard deviation (denominator `sum(w)`). Coefficients are returned on the scale of `x`.
#'
#' @section Families:
#' The other families minimise half the deviance plus `lambda / 2 * sum(f * b^2)`, to within 1e-6 of the optimum.
#' If there is no finite optimum, as at `lambda = 0` on separated data, an error names the columns. The fit
#' is less accurate if a column separates the data and its penalty is less than 1e-14 times its sum of
#' squares. That can happen at the smallest penalties when the columns' scales differ by a factor of a
#' million.
#'
#' | `family` | Response |
#' |---|---|
#' | `"gaussian"` | Numbers. |
#' | `"mgaussian"` | A matrix of numbers. `"gaussian"` switches to this family for such a response. |
#' | `"binomial"` | Two classes or numeric codes (the second is the success); proportions; or two columns of counts. |
#' | `"poisson"` | Counts or rates, with a mean between 1e-8 and 1e50. |
#' | `"multinomial"` | Classes, or a column of counts for each. |
#' | `"cox"` | A right-censored or start-stop `survival::Surv()`, with any `strata()` or `glmnet::stratifySurv()`. |
#' | A family object | As for [glm()], with a mean between 1e-15 and 1e15. |
#'
#' The object may be any family of stats with any of its links, `MASS::negative.binomial(theta)`, or a Tweedie family
#' of statmod or mgcv with a fixed power. An object whose functions were modified is refused. A variance of `mu^2` or a
#' higher power, in `quasi()` too, needs a positive response. Where the deviance is not convex, as for
#' `inverse.gaussian("log")`, the optimum is the one that the path leads to from the null model.
#'
#' Some links give a valid mean only within a range: the identity, the inverse and the other powers, and the log of a
#' probability. They need an intercept, or an offset within that range. Every training row's mean stays within it, and
#' cross-validation scores a held-out row that falls outside as if it lay on the edge. The optimum itself can lie on the
#' edge, with a fitted rate of 0 or probability of 1, and then the standard errors are not to be trusted. Such an
#' optimum is out of reach for data in chunks, for `method = "loo"`, and for ridge on very large data. There a
#' default path ends before it, and a given penalty is an error.
#'
#' Except for gaussian and Cox fits, the offsets must lie within 100 of a typical one (of 0, if there is no intercept).
#' Under a power link the limit is 100 times the link of the mean response.
#'
#' With two columns of counts, a formula takes the first as the successes, as [glm()] does. The `x` and `y`
#' interface takes the second, as glmnet does.
#'
#' Survival times that differ only by rounding are treated as tied, as in `survival::coxph()`. Two times are
#' tied if they agree to five digits and differ by at most 1.5e-8, or by at most 1.5e-8 times the mean time.
#' The terms `cluster()`, `tt()`, `frailty()`, `pspline()` and `ridge()` are refused.
#'
#' @section Lasso, elastic net and bounds:
#' With `alpha` above 0, every family minimises
#' \deqn{L + \lambda \sum_j f_j (\alpha |b_j| + (1 - \alpha) b_j^2 / 2),}{
#'   L + lambda * sum(f * (alpha * abs(b) + (1 - alpha) * b^2 / 2)),}
#' where `L` is half the weighted residual sum of squares, or minus the log-likelihood. On glmnet's scale, which
#' is then the default, `lambda` is multiplied by the total weight; for `family = "gaussian"` the squared term is
#' also divided by the response's standard deviation. For several responses, and with
#' `type.multinomial = "grouped"`, `abs(b)` is the length of a predictor's slopes, so they are all zero or none is.
#'
#' The accuracy is that of ridge, zeros are exact, and the optimality conditions are checked on every column.
#' Where the solution is not unique, as with duplicated columns, one is returned, the same on every run.
#' Selected columns so collinear that their condition number passes about 1e7 are an error at that penalty.
#'
#' The default path starts at the least penalty that gives the null model, and covers four decades, or two if
#' there are no more rows than predictors; more if the columns' penalties are very uneven. It ends sooner
#' once a likelihood explains 99.9% of the deviance, or more than 2,500 slopes are non-zero.
#' Time grows as the cube of that number, and memory as its square.
#'
#' These fits have no standard errors, intervals or leverages, and neither has ridge with bounds.
#'
#' @section Accuracy:
#' Gaussian coefficients are within 1e-8 of the true solution (relative error, in the Euclidean norm). If the
#' data are too ill-conditioned for that, they are as accurate as a QR solution with the columns scaled to
#' equal length. A constant column gets the coefficient 0. `lambda = 0` is least squares; if that has no
#' unique solution, the result is the limit of ridge as the penalty goes to zero, and a message says so.
#'
#' @section Text columns:
#' Text becomes a factor, and empty text is missing. A text column is an error if it looks like misread
#' numbers (`"3,14"`, `"1,200"`, a stray `"n/a"`), if it looks like an identifier, or if some of its values
#' differ only by spaces. To use such a column as categories, write `factor(column)` in the formula.
#'
#' @param x A numeric matrix, a sparse matrix of the Matrix package, or a data frame of predictors; or a formula.
#' @param y The response. If `x` is a formula, `y` may be its data, and if `x` is a data frame, `y` may be a
#'   formula.
#' @param family `"gaussian"`, `"binomial"`, `"poisson"`, `"multinomial"`, `"cox"` or `"mgaussian"`; or a family object
#'   such as `Gamma("log")`.
#' @param ties,cox.ties `"efron"` or `"breslow"`: how a Cox model treats tied times. The second is glmnet's name.
#' @param lambda A numeric vector of penalties, none negative. Ridge's default path is log-spaced. It starts
#'   within 0.001 degrees of freedom of the null model, and ends within 0.001 of the unpenalised fit. For
#'   families other than gaussian it ends earlier if the fit explains more than 99.9% of the deviance, as when
#'   classes separate, or if the data are large and the fit is clearly past its best penalty. On very large data
#'   it ends where the iterative solver becomes slow; see `vignette("large-data")`. A gaussian path on large,
#'   nearly singular wide data may end a few degrees of freedom short. Give `lambda.min.ratio` to go further.
#' @param ... glmnet's `thresh`, `maxit`, `control`, `exact`, `parallel` and `trace.it` are accepted, and have
#'   no effect, except that a `dfmax` within `control` is used. Any other argument is an error.
#' @param formula,data A formula and a data frame, as in [lm()]. Except for multinomial and Cox fits, `data` may
#'   also be an Arrow dataset, a dbplyr or sparklyr table, or a `function(reset)` that returns one data frame at a
#'   time; see `vignette("large-data")`.
#' @param sparse Logical: build a sparse design from the formula or data frame, for factors with very
#'   many levels?
#' @param weights,offset Numeric vectors with a value for each row, looked up in `data` first. Weights are
#'   used as given, not rescaled; a zero weight drops its row. An extreme offset is refused, so give an exposure as its
#'   `log()`.
#' @param subset,na.action As in [lm()]. They need a formula.
#' @param contrasts A named list, as in [lm()]; or `"full"` to keep every level of each factor, which
#'   makes predictions independent of the reference level.
#' @param standardize Logical: scale each column to unit variance before penalising?
#' @param intercept Logical: fit an unpenalised intercept? Without one nothing is centred, and a
#'   column's scale is its root mean square.
#' @param penalty.factor A numeric vector `f` that multiplies the penalty of each column. Give one value for
#'   each column, or name columns or terms; those not named get 1. `0` leaves a column unpenalised and `Inf`
#'   excludes it.
#' @param nlambda A whole number: the length of the default path.
#' @param lambda.min.ratio A number between 0 and 1: the default path's smallest penalty, as a fraction of its
#'   largest. `lambda` and `df` override both this and `nlambda`, with a warning.
#' @param df A numeric vector of effective degrees of freedom, in place of `lambda`; for ridge without bounds.
#' @param lambda.scale `"textbook"`, the scale of the formula in [ridge_fit()] and of `MASS::lm.ridge()`; or `"glmnet"`,
#'   on which every penalty that you give or get back means what it does in `glmnet()`. See
#'   `vignette("porting")`.
#' @param alpha A number from 0, which is ridge, to 1, which is the lasso. Without it the model is ridge. Giving
#'   any `alpha` makes `"glmnet"` the default scale. `cv_ridge()` takes several, and compares them.
#' @param lower.limits,upper.limits Numeric vectors that bound the slopes, on the scale of `x`: one value for all
#'   the columns, one for each, or values named by columns or terms. An interval need not contain 0. They work at
#'   any `alpha` and at `lambda = 0`, so `lower.limits = 0` also gives non-negative ridge and least squares.
#' @param exclude Column numbers, or names of columns or terms, whose slopes are held at zero.
#' @param dfmax A whole number: the path ends before more predictors than this have a slope.
#' @param type.multinomial `"ungrouped"` or `"grouped"`: whether the lasso selects a predictor for each class, or for
#'   all of them together. For ridge the two are the same.
#' @param blocks A label for each column, or a named list of columns or terms; the rest form one more block.
#'   `cv_ridge()` tunes a penalty for each. See [ridge_structure] for this and the next three.
#' @param penalty.matrix A positive semi-definite matrix `P`, for the penalty `lambda * t(beta) %*% P %*% beta`. It has
#'   a row for each column, or is named by some of them. Or a list of such matrices, named by blocks or by terms.
#' @param target A numeric vector of slopes to shrink towards, by position or by name; a matrix for several responses or
#'   classes.
#' @param kernel A positive semi-definite matrix of the rows by the rows, such as a relationship matrix; or a named list
#'   of them, each a block.
#' @param model Logical: keep the data with the fit? They are shared, not copied. Without them a
#'   gaussian fit still solves at any penalty, but has no residuals or leverages. Other families also lose
#'   their standard errors, and the penalties that are not on the path. A Cox fit of one penalty still
#'   gives survival curves; see [survfit.ridge_path()].
#' @param threads A whole number. The default is the option `exactridge.threads`, or else the cores
#'   available. `OMP_THREAD_LIMIT` caps it. Results do not depend on it.
#' @return A list of class `ridge_path`, safe to save with [saveRDS()]:
#' * `lambda`: the penalties, decreasing.
#' * `a0`, `beta`: the intercepts, and the slopes as predictors by penalties. Several responses or classes
#'   give a row of `a0` and a list element of `beta` each. If a gaussian path would hold more than five
#'   million coefficients, both are `NULL`, and [coef()] computes those that you ask for.
#' * `coefficients`: both together, where there is one penalty.
#' * `df`: the effective degrees of freedom, without the intercept; `NA` where computing them would take
#'   longer than the fit. [ridge_convert()] and the methods that describe one model compute them when needed.
#'   For the lasso it is the number of slopes that are neither zero nor at a bound.
#' * `nzero`: the number of predictors that have a non-zero slope.
#' * `dev.ratio`: the fraction of the null deviance explained.
#' * `nobs`: the number of rows with positive weight.
#' @seealso [cv_ridge()] to choose the penalty; [coef.ridge_path()], [predict.ridge_path()],
#'   [summary.ridge_path()] and [plot.ridge_path()].
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp + disp, mtcars)
#' path
#' coef(path, s = 5)
#'
#' x <- as.matrix(mtcars[c("wt", "hp", "disp")])
#' ridge_fit(x, mtcars$mpg, lambda = 5, penalty.factor = c(wt = 0))
#'
#' lasso <- ridge_fit(mpg ~ ., mtcars, alpha = 1)
#' summary(lasso, s = 1)
#' ridge_fit(mpg ~ wt + hp + qsec, mtcars, lambda = 0, upper.limits = 0)
#' @export
ridge_fit <- function(x, y, family = "gaussian", lambda = NULL, ..., formula, data,
                      weights = NULL, offset = NULL, subset = NULL, na.action = NULL,
                      contrasts = NULL, standardize = TRUE, intercept = TRUE,
                      penalty.factor = NULL, nlambda = 100, lambda.min.ratio = NULL, df = NULL,
                      lambda.scale = c("textbook", "glmnet"), alpha = NULL, model = TRUE, sparse = FALSE,
                      ties = c("efron", "breslow"), threads = NULL, lower.limits = -Inf, upper.limits = Inf,
                      exclude = NULL, dfmax = NULL, type.multinomial = c("ungrouped", "grouped"), cox.ties = ties,
                      blocks = NULL, penalty.matrix = NULL, target = NULL, kernel = NULL) {
  check_fitting_dots(...)
  if (identical(substitute(x), quote(maybe_matrix(x)))) check_parsnip_formula(parent.frame())
  call <- own_call(match.call(), "ridge_fit")
  spec <- new_spec(
    input = input_spec(
      call, given_in(call, x = x, y = y, formula = formula, data = data),
      given_in(call, weights = rlang::enquo(weights), offset = rlang::enquo(offset), subset = rlang::enquo(subset)),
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
  if (length(alpha) > 1L) abort("argument", "`alpha` must be one number here. `cv_ridge()` compares several.")
  spec <- with_structure(spec, blocks, penalty.matrix, target, kernel)
  if (!is.null(blocks) && is.null(names(penalty.factor) %||% names(spec$penalty$structure$matrices) %||% kernel)) {
    abort(
      "argument",
      "`cv_ridge()` tunes `blocks`. Here they only give names for `penalty.factor` or `penalty.matrix` to use."
    )
  }
  design <- structured_design(spec, new_design(spec))
  problem <- new_problem(spec, design)
  result <- engine_fit(problem, requested_penalties(spec$penalty$path, problem, spec$threads), spec$threads)
  check_within_dfmax(result, spec$penalty$path$dfmax)
  original_fit(new_ridge_path(result, design, problem, spec$input$call), design)
}
