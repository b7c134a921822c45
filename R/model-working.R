# Fits whose engine worked on other columns than the user's; see R/structure.R.

# The ordinary fit on those columns, from which all solutions and decompositions come.
working_fit <- function(fit) fit[["working"]] %||% fit

# The fit in the user's coordinates, from that on a working `design`.
original_fit <- function(working, design) {
  map <- design$map
  if (is.null(map)) {
    return(working)
  }
  original <- design$original
  fit <- unclass(working)
  fit$settings[c("penalty.factor", "unscaled")] <- list(rep(1, map$count), NULL)
  fit[c("predictors", "summary", "map", "working")] <- list(original$data$names, original$moments, map, working)
  if (!is.null(fit[["data"]])) fit$data <- original$data
  if (!is.null(map$target)) fit$null.deviance <- null_deviance(original, fit$settings)
  fit$dev.ratio <- explained_share(working$dev.ratio, fit)
  if (!is.null(fit$beta)) {
    models <- solve_at(fit, fit$lambda)
    fit$beta <- shape_slopes(models$beta, fit$predictors, fit$outputs, penalty_labels(fit$lambda))
  }
  fit$nzero <- if (is.null(fit$beta)) {
    rep(map$count, length(fit$lambda))
  } else {
    unname(lengths(nonzero_slopes(fit, fit$lambda, models)))
  }
  fit[c("coefficients", "baseline")] <- NULL
  with_one_model(fit, original$data)
}

# The working fit's own null model includes the target.
null_deviance <- function(design, settings) {
  if (!design$family$is_least_squares) {
    settings$penalty.factor[] <- Inf
    return(engine_fit(list(data = design$data, settings = settings), list(lambda = 1))$null_deviance)
  }
  moments <- moments_of(list(summary = design$moments))
  moments$weight * sum((moments$sd^2 + (!settings$intercept) * moments$mean^2)[-seq_along(design$data$names)])
}

explained_share <- function(working_share, fit) {
  if (is.null(fit$map$target)) {
    working_share
  } else {
    1 - (1 - working_share) * fit$working$null.deviance / fit$null.deviance
  }
}

# The rows of a matrix that has one for each working column, as the user's slopes, without the target.
original_rows <- function(values, map) {
  result <- matrix(0, map$count, ncol(values))
  result[map$plain, ] <- values[seq_along(map$plain), ]
  used <- length(map$plain)
  for (group in map$groups) {
    result[group$coupled, ] <- product(group$transform, values[used + seq_len(ncol(group$transform)), , drop = FALSE])
    used <- used + ncol(group$transform)
  }
  result
}

# What solve_at() gives, with the coefficients of the kernels' features in `kernel`.
original_models <- function(models, fit) {
  map <- fit$map
  if (length(map$kernels) > 0L) models$kernel <- utils::tail(models$beta, sum(kernel_widths(map)), keepnums = FALSE)
  models$beta <- original_rows(models$beta, map) + as.vector(map$target %||% 0)
  models$dev.ratio <- explained_share(models$dev.ratio, fit)
  models
}

# What the kernels add to some rows' linear predictors.
kernel_part <- function(map, rows, models) {
  engine_predict(new_columns(unname(features_of(map, rows)), rows$x$nrow), 0 * models$a0, models$kernel)
}

working_rows <- function(fit, rows) if (is.null(fit[["map"]])) rows$x else working_columns(fit$map, rows)

# From the covariance of the working coefficients, for one output after another, to that of the user's.
original_covariance <- function(covariance, map, intercept, outputs) {
  if (is.null(map)) {
    return(covariance)
  }
  of_output <- function(values) {
    rbind(
      values[seq_len(intercept), , drop = FALSE],
      original_rows(values[seq_len(nrow(values)) > intercept, , drop = FALSE], map)
    )
  }
  by_output <- split(seq_len(nrow(covariance)), gl(outputs, nrow(covariance) / outputs))
  of_rows <- \(values) do.call(rbind, lapply(by_output, \(rows) of_output(values[rows, , drop = FALSE])))
  covariance <- of_rows(t(of_rows(covariance)))
  (covariance + t(covariance)) / 2
}

# The same for the slopes' `variances` over sigma^2, without forming the covariance.
original_variances <- function(variances, model, type) {
  map <- model$map
  result <- replace(numeric(map$count), map$plain, variances[seq_along(map$plain)])
  used <- length(map$plain)
  for (group in map$groups) {
    functions <- matrix(0, length(group$coupled), length(variances))
    functions[, used + seq_len(ncol(group$transform))] <- group$transform
    outside <- outside_span(model, functions)
    own <- row_squares(times_directions(model, functions), model[[type]])
    if (uses_outside(model, type)) own <- own + outside$squares / model$lambda
    result[group$coupled] <- replace(own, !outside$estimable & model$lambda == 0, NA)
    used <- used + ncol(group$transform)
  }
  result
}

check_is_unstructured <- function(fit, purpose) {
  if (!is.null(fit[["map"]])) {
    abort("unavailable", "%s is not available with `penalty.matrix`, `target` or `kernel`.", purpose)
  }
}

has_kernel <- function(fit) length(fit[["map"]]$kernels) > 0L

# For a printout.
describe_structure <- function(map) {
  parts <- c(
    if (length(map$groups) > 0L) "a penalty matrix", if (!is.null(map$target)) "a target",
    if (length(map$kernels) == 1L) "a kernel", if (length(map$kernels) > 1L) counted(length(map$kernels), "kernel")
  )
  if (length(parts) > 0L) paste(", with", paste(parts, collapse = " and ")) else ""
}
