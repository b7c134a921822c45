#' The exactridge engine for tidymodels
#'
#' `set_engine("exactridge")` works with `linear_reg()`, `logistic_reg()` and `multinom_reg()` once both
#' packages are loaded. `penalty` is required. It is on glmnet's scale, as for parsnip's glmnet engine, and
#' the model is fitted at exactly that value. `mixture` is `alpha`, and can be tuned too; without it the
#' model is ridge. Case weights and sparse data pass through, and tuning the penalty fits once for each resample and
#' `mixture`. `tidy()` accepts a different `penalty`. An `offset()` in
#' the formula is refused, because parsnip does not pass it to the engine.
#'
#' @name exactridge-parsnip
#' @param object A parsnip model fit.
#' @param new_data A data frame or a matrix.
#' @param type `"numeric"`, `"class"` or `"prob"`.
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
multi_predict_ridge <- function(object, new_data, type = NULL, penalty = NULL, ...) {
  check_no_dots(...)
  fit <- object$fit
  types <- if (is.null(fit$levels)) "numeric" else c("class", "prob")
  type <- check_choice(type %||% types, "type", types)
  penalty <- sort(penalties_of(fit, penalty))
  values <- predict.ridge_path(
    fit, parsnip::prepare_data(object, new_data), penalty, if (type == "class") "class" else "response", drop = FALSE
  )
  rows <- nrow(values)
  columns <- switch(type,
    numeric = if (is.matrix(values)) {
      list(.pred = as.vector(values))
    } else {
      stats::setNames(lapply(output_slices(values), as.vector), paste0(".pred_", fit$outputs))
    },
    class = list(.pred_class = factor(values, object$lvl)),
    prob = stats::setNames(class_probabilities(values, fit$levels, object$lvl), paste0(".pred_", object$lvl))
  )
  steps <- rows * (seq_along(penalty) - 1L)
  of_row <- function(row) new_tibble(c(list(penalty = penalty), lapply(columns, `[`, row + steps)))
  new_tibble(list(.pred = lapply(seq_len(rows), of_row)))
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
}

# A vector for each of `levels`, from predictions that keep their penalties. A level that the fit
# never saw has probability 0.
class_probabilities <- function(values, fitted_levels, levels) {
  slices <- lapply(if (is.matrix(values)) list(1 - values, values) else output_slices(values), as.vector)
  stats::setNames(
    lapply(match(levels, fitted_levels), function(k) if (is.na(k)) 0 * slices[[1L]] else slices[[k]]), levels
  )
}

.onLoad <- function(libname, pkgname) {
  setHook(packageEvent("parsnip", "onLoad"), function(...) register_engines())
  if (isNamespaceLoaded("parsnip")) register_engines()
}

register_engines <- function() {
  if (!"exactridge" %in% parsnip::get_from_env("linear_reg")$engine) {
    register_engine("linear_reg", "regression", "gaussian", "numeric")
    register_engine("logistic_reg", "classification", "binomial", c("class", "prob"))
    register_engine("multinom_reg", "classification", "multinomial", c("class", "prob"))
  }
}

register_engine <- function(model, mode, family, types) {
  engine <- "exactridge"
  parsnip::set_model_engine(model, mode, engine)
  parsnip::set_dependency(model, engine, "exactridge", mode)
  parsnip::set_model_arg(model, engine, "penalty", "lambda", list(pkg = "dials", fun = "penalty"), TRUE)
  parsnip::set_model_arg(model, engine, "mixture", "alpha", list(pkg = "dials", fun = "mixture"), FALSE)
  parsnip::set_fit(model, mode, engine, list(
    interface = "matrix", protect = c("x", "y", "weights"), func = c(pkg = "exactridge", fun = "ridge_fit"),
    defaults = list(family = family, lambda.scale = "glmnet")
  ))
  parsnip::set_encoding(model, mode, engine, list(
    predictor_indicators = "traditional", compute_intercept = TRUE, remove_intercept = TRUE, allow_sparse_x = TRUE
  ))
  for (type in c(types, "raw")) {
    arguments <- list(object = quote(object$fit), newdata = quote(new_data))
    if (type %in% c("class", "prob")) arguments$type <- if (type == "class") "class" else "response"
    if (type == "prob") arguments$drop <- FALSE
    post <- switch(type, prob = parsnip_probabilities, class = function(values, object) factor(values, object$lvl))
    parsnip::set_pred(
      model, mode, engine, type, list(pre = require_penalty, post = post, func = c(fun = "predict"), args = arguments)
    )
  }
}

require_penalty <- function(new_data, object) {
  if (length(object$fit$lambda) > 1L) abort("argument", "The model specification must have one `penalty`.")
  new_data
}

parsnip_probabilities <- function(values, object) new_tibble(class_probabilities(values, object$fit$levels, object$lvl))
