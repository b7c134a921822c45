#' The exactridge engine for tidymodels
#'
#' `set_engine("exactridge")` works with `linear_reg()`, `logistic_reg()`, `multinom_reg()`, `poisson_reg()` and
#' `proportional_hazards()` once both packages are loaded. Case weights and sparse data pass through.
#'
#' * `penalty` is required. It is on glmnet's scale, as for parsnip's glmnet engine, and the model is fitted at exactly
#'   that value. `predict()` and `tidy()` accept a different `penalty`. By default it is tuned from 1e-6 to 1,000.
#'   One fit for each resample and `mixture` serves all the penalties.
#' * `mixture` is `alpha`, and can be tuned too; without it the model is ridge.
#' * Ridge has `type = "conf_int"` in linear, logistic and Poisson regression, and `"pred_int"` in linear regression.
#' * A Cox model has `type = "linear_pred"`, which by parsnip's convention rises with survival, and `"survival"`.
#' * `offset()` and `strata()` in the formula are refused, because parsnip does not pass them to the engine.
#'
#' @name exactridge-parsnip
#' @param object A parsnip model fit.
#' @param new_data A data frame or a matrix.
#' @param type A type of prediction that the model has; no interval.
#' @param eval_time A numeric vector: the times, for `type = "survival"`.
#' @param penalty A numeric vector of penalties.
#' @param ... Must be empty.
#' @return `multi_predict()` gives a tibble whose column `.pred` holds, for each row, a tibble with a row
#'   for each penalty.
#' @examplesIf rlang::is_installed("parsnip")
#' spec <- parsnip::linear_reg(penalty = 0.1, engine = "exactridge")
#' model <- parsnip::fit(spec, mpg ~ ., mtcars)
#' predict(model, mtcars[1:3, ])
#' parsnip::multi_predict(model, mtcars[1, ], penalty = c(0.1, 1))$.pred
#' @rawNamespace S3method(parsnip::multi_predict, "_ridge_path", multi_predict_ridge)
#' @usage NULL
multi_predict_ridge <- function(object, new_data, type = NULL, penalty = NULL, ..., eval_time = NULL) {
  check_no_dots(...)
  fit <- object$fit
  types <- setdiff(parsnip_models[[class(object$spec)[1L]]]$types, c("conf_int", "pred_int"))
  type <- check_choice(type %||% types, "type", types)
  check_survival_request(type, FALSE, eval_time, NULL)
  penalty <- sort(penalties_of(fit, penalty))
  new_data <- parsnip::prepare_data(object, new_data)
  if (type == "survival") {
    curves <- lapply(penalty, function(penalty) {
      lapply(
        parsnip_curves(predict.ridge_path(fit, new_data, penalty, type, times = eval_time))$.pred,
        \(curve) cbind(penalty, curve)
      )
    })
    return(new_tibble(list(.pred = lapply(do.call(Map, c(rbind, curves)), new_tibble))))
  }
  scale <- switch(type, class = "class", linear_pred = "link", "response")
  values <- predict.ridge_path(fit, new_data, penalty, scale, drop = FALSE)
  rows <- nrow(values)
  columns <- switch(type,
    numeric = if (is.matrix(values)) {
      list(.pred = as.vector(values))
    } else {
      stats::setNames(lapply(output_slices(values), as.vector), paste0(".pred_", fit$outputs))
    },
    linear_pred = list(.pred_linear_pred = -as.vector(values)),
    class = list(.pred_class = factor(values, object$lvl)),
    prob = stats::setNames(class_probabilities(values, fit$levels, object$lvl), paste0(".pred_", object$lvl))
  )
  steps <- rows * (seq_along(penalty) - 1L)
  of_row <- function(row) new_tibble(c(list(penalty = penalty), lapply(columns, `[`, row + steps)))
  new_tibble(list(.pred = lapply(seq_len(rows), of_row)))
}

#' @rawNamespace S3method(predict, "_ridge_path", predict_parsnip)
predict_parsnip <- function(object, new_data, type = NULL, opts = list(), ..., penalty = NULL) {
  if (!is.null(penalty)) object$penalty <- penalty_of(object$fit, check_numbers(penalty, "penalty", least = 0))
  object$increasing <- check_flag(list(...)[["increasing"]] %||% TRUE, "increasing")
  parsnip::predict.model_fit(object, new_data, type, opts, ...)
}

#' @rawNamespace S3method(tidy, "_ridge_path", tidy_parsnip)
tidy_parsnip <- function(x, s = NULL, ..., penalty = NULL) {
  if (!is.null(s) && !is.null(penalty)) abort("argument", "Give `s` or `penalty`, not both.")
  tidy.ridge_path(x$fit, if (is.null(penalty)) s else check_numbers(penalty, "penalty", least = 0), ...)
}

# parsnip turns a formula into `maybe_matrix(x)` and `y`, and discards its offset. The formula is still in
# the environment that holds `x`.
check_parsnip_formula <- function(caller) {
  holder <- Find(function(env) rlang::env_has(env, "x"), c(caller, rlang::env_parents(caller)))
  formula <- holder$formula
  has_offset <- inherits(formula, "formula") && "offset" %in% all.names(formula) &&
    !is.null(attr(stats::terms(formula, allowDotAsName = TRUE), "offset"))
  if (has_offset) {
    abort("unavailable", "parsnip does not pass on the formula's `offset()`. Fit this model with `ridge_fit()`.")
  }
  if (inherits(formula, "formula") && "strata" %in% setdiff(all.names(formula), all.vars(formula))) {
    abort("unavailable", "parsnip would turn `strata()` into predictors. Fit this model with `ridge_fit()`.")
  }
}

# A vector for each of `levels`, from predictions that keep their penalties. A level that the fit
# never saw has probability 0.
class_probabilities <- function(values, fitted_levels, levels) {
  slices <- lapply(if (is.matrix(values)) list(1 - values, values) else output_slices(values), as.vector)
  stats::setNames(
    lapply(match(levels, fitted_levels), function(k) if (is.na(k)) 0 * slices[[1L]] else slices[[k]]), levels
  )
}
