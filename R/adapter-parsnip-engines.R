# Registers the engine with parsnip, and gives its predictions parsnip's shapes.

parsnip_models <- list(
  linear_reg = list(mode = "regression", family = "gaussian", types = c("numeric", "conf_int", "pred_int")),
  logistic_reg = list(mode = "classification", family = "binomial", types = c("class", "prob", "conf_int")),
  multinom_reg = list(mode = "classification", family = "multinomial", types = c("class", "prob")),
  poisson_reg = list(mode = "regression", family = "poisson", types = c("numeric", "conf_int")),
  proportional_hazards = list(mode = "censored regression", family = "cox", types = c("linear_pred", "survival"))
)

# As powers of ten. dials' own range ends at 1, which is below the best ridge penalty for many data.
tuned_penalties <- c(-6, 3)

register_engines <- function() {
  if (!"exactridge" %in% parsnip::get_from_env("linear_reg")$engine) {
    for (model in names(parsnip_models)) do.call(register_engine, c(model, parsnip_models[[model]]))
  }
}

register_engine <- function(model, mode, family, types) {
  engine <- "exactridge"
  parsnip::set_model_engine(model, mode, engine)
  parsnip::set_dependency(model, engine, "exactridge", mode)
  parsnip::set_model_arg(
    model, engine, "penalty", "lambda", list(pkg = "dials", fun = "penalty", range = tuned_penalties), TRUE
  )
  parsnip::set_model_arg(model, engine, "mixture", "alpha", list(pkg = "dials", fun = "mixture"), FALSE)
  parsnip::set_fit(model, mode, engine, list(
    interface = "matrix", protect = c("x", "y", "weights"), func = c(pkg = "exactridge", fun = "ridge_fit"),
    defaults = list(family = family, lambda.scale = "glmnet")
  ))
  parsnip::set_encoding(model, mode, engine, list(
    predictor_indicators = "traditional", compute_intercept = TRUE, remove_intercept = TRUE, allow_sparse_x = TRUE
  ))
  for (type in c(types, "raw")) parsnip::set_pred(model, mode, engine, type, prediction_module(type))
}

# The call of predict() for one of parsnip's types, and what to do with its result. predict_parsnip() adds
# `penalty` and `increasing` to the object.
prediction_module <- function(type) {
  interval <- function(interval) {
    list(type = "response", interval = interval, se.fit = TRUE, level = quote(level))
  }
  arguments <- switch(type,
    numeric = list(type = "response"),
    class = list(type = "class"),
    prob = list(type = "response", drop = FALSE),
    conf_int = interval("confidence"),
    pred_int = interval("prediction"),
    survival = list(type = "survival", times = quote(eval_time), interval = quote(interval))
  )
  post <- switch(type,
    class = \(values, object) factor(values, object$lvl),
    prob = \(values, object) new_tibble(class_probabilities(values, object$fit$levels, object$lvl)),
    conf_int = ,
    pred_int = \(values, object) parsnip_interval(values, object, type),
    linear_pred = \(values, object) if (isFALSE(object[["increasing"]])) values else -values,
    survival = \(values, object) parsnip_curves(values)
  )
  common <- list(object = quote(object$fit), newdata = quote(new_data), s = quote(object[["penalty"]]))
  list(pre = require_penalty, post = post, func = c(fun = "predict"), args = c(common, arguments))
}

require_penalty <- function(new_data, object) {
  if (length(object[["penalty"]] %||% object$fit$lambda) > 1L) {
    abort("argument", "The model specification must have one `penalty`.")
  }
  new_data
}

parsnip_interval <- function(values, object, type) {
  lower <- unname(values$fit[, "lwr"])
  upper <- unname(values$fit[, "upr"])
  columns <- list(.pred_lower = lower, .pred_upper = upper)
  if (!is.null(object$fit$levels)) {
    names <- paste0(names(columns), "_", rep(object$fit$levels, each = 2L))
    columns <- stats::setNames(list(1 - upper, 1 - lower, lower, upper), names)
  }
  if (object$spec$method$pred[[type]]$extras$std_error) {
    columns$.std_error <- unname(sqrt(values$se.fit^2 + (type == "pred_int") * values$residual.scale^2))
  }
  new_tibble(columns)
}

# From rows by times, a table for each row.
parsnip_curves <- function(values) {
  times <- as.numeric(colnames(values))
  of_row <- \(row) new_tibble(list(.eval_time = times, .pred_survival = unname(values[row, ])))
  new_tibble(list(.pred = lapply(seq_len(nrow(values)), of_row)))
}
