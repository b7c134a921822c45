# The coefficients and the linear predictor at any penalties.

# a0, beta, df and dev.ratio at any penalties. Those off the path are solved for, never interpolated.
# With several outputs, a0 and the columns of beta run through them for each penalty in turn.
solve_at <- function(fit, lambda) {
  if (!is.null(fit[["map"]])) {
    return(original_models(solve_at(fit$working, lambda), fit))
  }
  if (!is.null(attr(lambda, "is_per_response"))) {
    return(solve_per_response(fit, as.vector(lambda)))
  }
  position <- match(lambda, fit$lambda)
  if (anyNA(position) || is.null(fit$beta)) {
    solved <- sort(unique(lambda), decreasing = TRUE)
    result <- engine_fit(problem_of(fit), list(lambda = solved))
    note_non_unique(result, problem_of(fit))
    df <- replace(result$df, is.nan(result$df), NA)
    models <- list(a0 = result$intercepts, beta = result$slopes, df = df, dev.ratio = result$explained)
    return(pick_models(models, match(lambda, solved)))
  }
  models <- fit[c("a0", "beta", "df", "dev.ratio")]
  if (is.null(fit$outputs)) {
    return(pick_models(models, position))
  }
  slopes <- lapply(fit$beta, function(slopes) slopes[, position, drop = FALSE])
  beta <- matrix(do.call(rbind, slopes), length(fit$predictors))
  list(a0 = as.vector(fit$a0[, position]), beta = beta, df = fit$df[position], dev.ratio = fit$dev.ratio[position])
}

pick_models <- function(models, position) {
  if (identical(position, seq_along(models$df))) {
    return(models)
  }
  each <- length(models$a0) / length(models$df)
  columns <- rep((position - 1L) * each, each = each) + seq_len(each)
  list(
    a0 = models$a0[columns], beta = models$beta[, columns, drop = FALSE], df = models$df[position],
    dev.ratio = models$dev.ratio[position]
  )
}

# Solving for a penalty gives every response's coefficients. So many of them take 80 MB.
max_batch_coefficients <- 1e7

# Each response at its own penalty, a few penalties at a time.
solve_per_response <- function(fit, lambda) {
  count <- length(lambda)
  models <- list(a0 = numeric(count), beta = matrix(0, length(fit$predictors), count), df = NA, dev.ratio = NA)
  distinct <- unique(lambda)
  for (batch in split(distinct, ceiling(seq_along(distinct) * length(models$beta) / max_batch_coefficients))) {
    responses <- which(lambda %in% batch)
    columns <- (match(lambda[responses], batch) - 1L) * count + responses
    solved <- solve_at(fit, batch)
    models$a0[responses] <- solved$a0[columns]
    models$beta[, responses] <- solved$beta[, columns]
  }
  models
}

linear_predictor <- function(fit, rows, lambda) {
  models <- solve_at(fit, lambda)
  link <- engine_predict(rows$x, models$a0, models$beta)
  if (!is.null(models$kernel)) link <- link + kernel_part(fit$map, rows, models)
  if (!is.null(rows$offset)) link <- link + as.vector(rows$offset)
  if (anyNA(link)) link[is.na(link)] <- NA_real_
  by_model(link, fit, rows$row_names)
}
