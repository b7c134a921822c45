#' Fit ridge regression
#'
#' Fits a whole path of penalties, or a single one, exactly. The gaussian fit minimises
#' \deqn{\sum_i w_i (y_i - o_i - a - z_i'b)^2 + \lambda \sum_j f_j b_j^2,}{
#'   sum(w * (y - offset - a - z %*% b)^2) + lambda * sum(f * b^2),}
#' where `z` is `x` centred by its weighted mean and, with `standardize = TRUE`, divided by its
#' weighted standard deviation (denominator `sum(w)`). Coefficients are returned on the scale of `x`.
#'
#' @section Families:
#' The others minimise `-sum(w * loglik) + lambda / 2 * sum(f * b^2)`, to within 1e-6 of the optimum.
#' Where there is none, as at `lambda = 0` on separated data, that is an error. Some of those digits
#' are lost where a column separates the data and its penalty is under 1e-14 of its sum of squares, as can
#' happen far down the path of columns whose scales differ a millionfold.
#'
#' | `family` | Response |
#' |---|---|
#' | `"gaussian"` | Numbers. |
#' | `"mgaussian"` | A matrix of numbers, which chooses this family by itself. |
#' | `"binomial"` | Two classes or codes, the second modelled; proportions; or two columns of counts. |
#' | `"poisson"` | Counts or rates, with a mean between 1e-8 and 1e50. |
#' | `"multinomial"` | Classes, or a column of counts for each. |
#' | `"cox"` | A right-censored `survival::Surv()`. Strata come from `strata()` or `glmnet::stratifySurv()`. |
#'
#' Of two columns of counts, the successes are the first in a formula, as in [glm()], and the second in
#' `y`, as in glmnet.
#'
#' Survival times that differ only by rounding are ties, as in `survival::coxph()`: those within 1.5e-8 of
#' each other, or within that share of the mean time, provided that they agree to five digits.
#' The terms `cluster()`, `tt()`, `frailty()`, `pspline()` and `ridge()` are refused.
#'
#' @section Accuracy:
#' Gaussian coefficients are within 1e-8 of the true solution (relative, in norm), or as close as a
#' QR solve of the column-equilibrated problem gets where that is worse. A constant column gets the
#' coefficient 0. `lambda = 0` is least squares; where that is not unique the result is the limit of
#' ridge as the penalty vanishes, and a message says so.
#'
#' @section Text columns:
#' Text becomes a factor, and empty text is missing. Text that looks like badly read numbers
#' (`"3,14"`, `"1,200"`, a stray `"n/a"`), like an identifier, or whose values differ only by spaces
#' is refused. Write `factor(column)` in the formula to insist.
#'
#' @param x A numeric matrix, a sparse matrix of the Matrix package, or a data frame of predictors; or a formula.
#' @param y The response; or, after a formula, its data; or, after a data frame, a formula.
#' @param family One of the names under Families, or `gaussian()`, `binomial()` or `poisson()`.
#' @param ties `"efron"` or `"breslow"`: how a Cox model treats tied times (glmnet's `cox.ties`).
#' @param lambda A numeric vector of penalties, none negative. The default path is log-spaced, from
#'   within 0.001 degrees of freedom of the null model to within 0.001 of least squares. A likelihood's
#'   ends earlier where the fit leaves under a thousandth of the deviance, as when classes separate. On
#'   large data it ends where iteration becomes slow; see `vignette("large-data")`.
#' @param ... Must be empty: an unknown argument is an error.
#' @param formula,data A formula and a data frame, as in [lm()]. For a gaussian fit, `data` may also be
#'   an Arrow dataset, a dbplyr or sparklyr table, or a `function(reset)` that hands out data frames;
#'   see `vignette("large-data")`.
#' @param sparse Logical: build a sparse design from the formula or data frame, for factors with very
#'   many levels?
#' @param weights,offset Numeric vectors with a value for each row, looked up in `data` first.
#'   Weights are used as given, not rescaled; a zero weight drops its row. A binomial, Poisson or
#'   multinomial offset must lie within 100 of its typical value, or of 0 without an intercept.
#' @param subset,na.action As in [lm()]. They need a formula.
#' @param contrasts A named list, as in [lm()]; or `"full"` to keep every level of each factor, which
#'   makes predictions independent of the reference level.
#' @param standardize Logical: scale each column to unit variance before penalising?
#' @param intercept Logical: fit an unpenalised intercept? Without one nothing is centred, and a
#'   column's scale is its root mean square.
#' @param penalty.factor A numeric vector `f`, by position or by name (of a column or of a term;
#'   those not named get 1). `0` leaves a column unpenalised and `Inf` excludes it.
#' @param nlambda A whole number: the length of the default path.
#' @param lambda.min.ratio A number between 0 and 1: ends the default path at this share of its start.
#'   `lambda` and `df` override both this and `nlambda`, with a warning.
#' @param df A numeric vector of effective degrees of freedom, in place of `lambda`.
#' @param lambda.scale `"textbook"`, the scale above and that of `MASS::lm.ridge()`; or `"glmnet"`,
#'   on which every penalty going in or out means what it does in `glmnet(alpha = 0)`. See
#'   `vignette("porting")`.
#' @param alpha `0`, which marks a call ported from glmnet and makes `"glmnet"` the default scale.
#' @param model Logical: keep the data with the fit? They are shared, not copied. Without them a
#'   gaussian fit still solves at any penalty, but has no residuals or leverages.
#' @param threads A whole number. The default is the option `exactridge.threads`, or else the cores
#'   available. `OMP_THREAD_LIMIT` caps it. Results do not depend on it.
#' @return A list of class `ridge_path`, safe to save with [saveRDS()]:
#' * `lambda`: the penalties, decreasing.
#' * `a0`, `beta`: the intercepts, and the slopes as predictors by penalties. Several responses or
#'   classes give a row of `a0` and a list element of `beta` each. Past five million gaussian
#'   coefficients both are `NULL`, and [coef()] solves for those wanted.
#' * `coefficients`: both together, where there is one penalty.
#' * `df`: the effective degrees of freedom, without the intercept; `NA` where they would cost more
#'   than the fit. [ridge_convert()] and the methods that describe one model compute those.
#' * `dev.ratio`: the share of the null deviance explained.
#' * `nobs`: the rows of positive weight.
#' @seealso [cv_ridge()] to choose the penalty; [coef.ridge_path()], [predict.ridge_path()],
#'   [summary.ridge_path()] and [plot.ridge_path()].
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp + disp, mtcars)
#' path
#' coef(path, s = 5)
#'
#' x <- as.matrix(mtcars[c("wt", "hp", "disp")])
#' ridge_fit(x, mtcars$mpg, lambda = 5, penalty.factor = c(wt = 0))
#' @export
ridge_fit <- function(x, y, family = "gaussian", lambda = NULL, ..., formula, data,
                      weights = NULL, offset = NULL, subset = NULL, na.action = NULL,
                      contrasts = NULL, standardize = TRUE, intercept = TRUE,
                      penalty.factor = NULL, nlambda = 100, lambda.min.ratio = NULL, df = NULL,
                      lambda.scale = c("textbook", "glmnet"), alpha = NULL, model = TRUE, sparse = FALSE,
                      ties = c("efron", "breslow"), threads = NULL) {
  check_no_dots(...)
  if (identical(substitute(x), quote(maybe_matrix(x)))) check_parsnip_formula(parent.frame())
  call <- own_call(match.call(), "ridge_fit")
  spec <- new_spec(
    input = input_spec(
      call, given_in(call, x = x, y = y, formula = formula, data = data),
      given_in(call, weights = rlang::enquo(weights), offset = rlang::enquo(offset), subset = rlang::enquo(subset)),
      na.action, contrasts, sparse
    ),
    family = check_family(family, given_in(call, ties = ties)),
    penalty = penalty_spec(
      lambda, df, nlambda, lambda.min.ratio, penalty.factor, alpha, given_in(call, lambda.scale = lambda.scale)
    ),
    standardize, intercept, model, threads
  )
  design <- new_design(spec)
  problem <- new_problem(spec, design)
  result <- engine_fit(problem, requested_penalties(spec, problem), spec$threads)
  new_ridge_path(result, design, problem, spec$input$call)
}
