#' Measure how well a model predicts
#'
#' With `newdata`, the model predicts those rows, and is scored on them. Without it, a [cv_ridge()] is assessed by
#' nested cross-validation. Use either in place of the cross-validated error at `lambda.min`, which is too good: that
#' penalty was chosen because its error happened to be low.
#'
#' @section Measures:
#' | Response | Measures |
#' |---|---|
#' | Numbers | `rmse`, `mae` and `rsq`; also `deviance`, unless the family is gaussian |
#' | Two classes | `deviance`, `brier`, `auc`, `class`, `calibration.intercept` and `calibration.slope` |
#' | Several classes | `deviance`, `brier` and `class` |
#' | Survival | `C` and `calibration.slope` |
#'
#' * `rsq` is 1 minus the mean squared error over the variance of the observed values. It is yardstick's `rsq_trad()`,
#'   not a squared correlation, so biased predictions lower it, and it can be negative.
#' * `deviance` is the mean for each row, as in [cv_ridge()]. `class` is the share that is misclassified. `brier` is
#'   half the squared error of the probabilities, summed over the classes.
#' * `calibration.slope` is the slope of a logistic regression on the predicted log odds, or of a Cox regression on the
#'   linear predictor. It should be 1: less means that the predictions are too extreme, and more that they are too
#'   cautious. `calibration.intercept` is the shift in the log odds that would make the mean probability right. It
#'   should be 0.
#'
#' A measure that the rows do not determine, such as the AUC of one class, is `NA`. Standard errors come from each
#' row's influence on the measure, so those of the calibration are sandwich estimates.
#'
#' @section Nested cross-validation:
#' Each outer fold is set aside in turn. The penalty, and any `blocks` or several `alpha`, are chosen again without that
#' fold, and the chosen model predicts it. So the result describes the whole procedure, on slightly fewer rows.
#'
#' | Call of `cv_ridge()` | Outer folds | How the choice is made again |
#' |---|---|---|
#' | k-fold | Its own folds; with `repeats`, the first set | On the remaining folds, so there must be three or more |
#' | `time` | Its own blocks | Forward validation on the earlier times, with fewer blocks if they are too few |
#' | `splits` | Its own splits | On the other splits, cut down to the outer training rows |
#' | `"loo"`, `"gcv"`, `"reml"` | Ten random folds | By the same method |
#'
#' An outer fold is left out if no choice can be made without it, as for the first of some sliding windows, and so is a
#' row whose class its training set lacks. The printout counts both. AUC, C and Cox's calibration slope compare rows
#' only within an outer fold, since different folds have different models. Standard errors are taken between the outer
#' folds; but between rows if the folds overlap, or average fewer than three rows.
#'
#' A fit with `model = FALSE` cannot be nested. For data in chunks, nesting needs a gaussian k-fold fit. That uses
#' the stored summaries, and so has no `mae`, predictions or plot, and with an offset no `rsq`.
#'
#' @param object A result of [ridge_fit()] or [cv_ridge()].
#' @param newdata Rows that the model has not seen: a data frame, or a dense or sparse matrix. For a formula fit, it may
#'   also be an Arrow dataset, a dbplyr table or a function of chunks. Incomplete rows are left out and counted.
#' @param newy Their response. A formula fit finds it in `newdata`.
#' @param s `"lambda.min"`, `"lambda.1se"`, or with `newdata` any one penalty.
#' @param ... Must be empty.
#' @param weights A numeric vector: the weights of the new rows, looked up in `newdata` first.
#' @param lambda Another name for `s`.
#' @inheritParams predict.ridge_path
#' @return A list of class `ridge_assessment`, which prints and [plots][plot.ridge_assessment].
#' * `measures`: a data frame of `measure`, `estimate` and `std.error`, and of `response` if there are several.
#' * `predictions`: a data frame with the name of each `row`, its `observed` response, and the `predicted` mean or
#'   probability; for Cox, the linear predictor. Several responses or classes make those columns matrices. Where they
#'   apply, it also has the predicted `class`, the `weight` and the outer `fold`.
#' * `confusion`: for classes, the weighted counts by predicted and observed class.
#' * `calibration`: for Cox, the observed and predicted survival of each risk group.
#' * `choices`: if nested, the `lambda`, `alpha` and any `block.lambda` that were chosen without each outer `fold`.
#' * `left.out`: the numbers of `rows` and `folds` that could not be scored.
#' @seealso `vignette("validation")`.
#' @examples
#' set.seed(1)
#' cv <- cv_ridge(fat ~ ., tecator[1:150, ])
#' ridge_assess(cv, tecator[151:215, ])
#'
#' nested <- ridge_assess(cv_ridge(type ~ ., MASS::Pima.tr, family = "binomial"))
#' nested
#' plot(nested, type = "roc")
#' @export
ridge_assess <- function(object, newdata = NULL, newy = NULL, s = NULL, ..., weights = NULL, newoffset = NULL,
                         newstrata = NULL, newkernel = NULL, newx = NULL, lambda = NULL) {
  check_no_dots(...)
  fit <- fit_of(object)
  newdata <- one_newdata(newdata, newx)
  given <- list(
    newy = newy, newoffset = newoffset, newstrata = newstrata, newkernel = newkernel, weights = rlang::enquo(weights)
  )
  if (!is.null(newstrata)) check_supports(family_of(fit$settings), "survival", "`newstrata`")
  held_out <- if (is.null(newdata %||% newkernel)) {
    if (!is.null(newy %||% newoffset %||% newstrata) || !rlang::quo_is_null(given$weights)) {
      abort("argument", "`newy`, `weights`, `newoffset` and `newstrata` go only with `newdata`.")
    }
    nested_rows(object, s_or_lambda(s, lambda))
  } else {
    test_rows(fit, penalty_of(object, s, lambda), newdata, given)
  }
  new_assessment(held_out, fit, own_call(match.call(), "ridge_assess"))
}

# A family's `assessment` is a function that gives a list of:
#   read         function(y, fit): the response of new rows as a matrix `y`, NA where it is missing, and any `trials`
#   of_data      function(data): the same matrix for a design's rows
#   training     function(data, family): those data as a model can be fitted to them, or NULL if none can
#   judge        function(held_out, fit): the `measures`, the columns of the `predictions`, and any further results
#   plots        functions of the result, the default first
#
# `held_out` has a row of `y` and `link` for each prediction, with its `weights` and the `row`'s name. If it is nested
# it also has the outer `fold`, and the `units` between which standard errors are taken, unless those are its rows.
assessment_of <- function(fit) family_of(fit$settings)$assessment()

new_assessment <- function(held_out, fit, call) {
  judged <- if (is.null(held_out$link)) judge_fold_totals(held_out, fit) else assessment_of(fit)$judge(held_out, fit)
  columns <- c(
    held_out[intersect(c("row", "fold"), names(held_out))], judged$predictions,
    if (any(held_out$weights != 1)) list(weight = held_out$weights)
  )
  structure(c(
    list(
      measures = measure_table(judged$measures, held_out$units, fit$outputs),
      predictions = if (!is.null(judged$predictions)) new_frame(columns, .set_row_names(length(held_out$row)))
    ),
    judged[!names(judged) %in% c("measures", "predictions")],
    held_out$about,
    list(call = call, model = describe_fit(fit)[1L], settings = fit$settings, response = fit$response)
  ), class = "ridge_assessment")
}

# The parts of `held_out` that have a value or a row for each prediction.
held_out_parts <- c("y", "link", "weights", "row", "fold", "units")

subset_held_out <- function(held_out, rows) {
  parts <- intersect(held_out_parts, names(held_out))
  replace(held_out, parts, lapply(held_out[parts], subset_rows, rows))
}

bind_held_out <- function(parts) {
  bind <- function(name) do.call(if (is.matrix(parts[[1L]][[name]])) rbind else c, lapply(unname(parts), `[[`, name))
  sapply(intersect(held_out_parts, names(parts[[1L]])), bind, simplify = FALSE)
}
