# What a cv_ridge says of its blocks: their penalties and degrees of freedom, and after REML their variances.

# Tunes the blocks' ratios too. The result has the validation, the tuned `factors`, and each block's `ratio` and `df`.
tune_blocks <- function(problem, penalties, tuning) {
  blocks <- tuning$blocks
  found <- engine_tune_blocks(problem, penalties, tuning$scheme, blocks, tuning$threads)
  own <- problem$settings$penalty.factor
  ratios <- found$ratios * penalty_factor_multiplier(problem$settings)
  # A penalty matrix leaves some of its block unpenalised.
  free <- tabulate(match(blocks$labels[own == 0], blocks$names), length(blocks$names))
  outputs <- if (family_of(problem$settings)$is_least_squares) 1 else max(length(problem$data$outputs) - 1, 1)
  c(
    found["validation"],
    list(factors = ifelse(own == 0, 0, own * ratios[blocks$of]), ratios = ratios, df = found$df + free * outputs)
  )
}

# `blocks` are as penalised_blocks() gives them, and `dispersions` has one for each response.
variance_components <- function(fit, lambda, dispersions, blocks, kernels) {
  settings <- fit$settings
  factors <- settings$penalty.factor * penalty_factor_multiplier(settings)
  moments <- moments_of(fit)
  columns <- seq_along(factors)
  spreads <- moments$sd[columns]^2
  squares <- spreads + moments$mean[columns]^2
  is_centred <- centres_columns(settings)
  scales <- if (is_centred || settings$scale != "textbook") spreads else squares
  scales[!settings$standardize | columns %in% settings$unscaled] <- 1
  labels <- blocks$labels %||% factor(rep("predictors", length(factors)))
  # A kernel's columns are not centred, so that it counts by the mean of its diagonal.
  sizes <- ifelse(is_centred & !labels %in% kernels, spreads, squares) / scales / factors
  names <- blocks$names %||% "predictors"
  totals <- vapply(split(ifelse(is.finite(sizes), sizes, 0), labels), sum, 0)[names]
  units <- ifelse(names %in% kernels, 1 / factors[match(names, labels)], totals)
  per_lambda <- engine_textbook_per_lambda(fit$summary, settings$scale, settings$intercept)
  of_response <- function(dispersion, lambda) {
    prior <- dispersion / lambda / per_lambda
    residual <- family_of(settings)$residual_variance(fit, lambda, dispersion)
    parts <- unname(c(prior * totals, residual[2L]))
    names <- make.unique(c("residual", names))[c(seq_along(names) + 1L, 1L)]
    data.frame(
      component = names, variance = unname(c(prior * units, residual[1L])), share = parts / sum(parts),
      row.names = names
    )
  }
  tables <- Map(of_response, dispersions, lambda)
  if (is.null(fit$outputs)) {
    return(tables[[1L]])
  }
  cbind(response = rep(fit$outputs, each = length(names) + 1L), `rownames<-`(do.call(rbind, tables), NULL))
}

print_blocks <- function(cv, digits) {
  cat("\nEach block at lambda.min:\n\n")
  table <- data.frame(
    lambda = formatC(cv$block.lambda, digits = digits, format = "g"), df = round(cv$block.df, digits - 1L)
  )
  if (any(is.infinite(cv$block.lambda))) table$` ` <- ifelse(is.infinite(cv$block.lambda), "(switched off)", "")
  print(utils::head(table, print_limits$values))
  print_omitted(nrow(table) - print_limits$values, "$block.lambda")
}

print_variances <- function(table, digits) {
  cat("\nVariance components:\n\n")
  print(utils::head(table, print_limits$values), digits = digits, row.names = FALSE)
  print_omitted(nrow(table) - print_limits$values, "$variance")
}

describe_tuned_blocks <- function(cv) {
  count <- length(cv[["block.lambda"]])
  if (count > 1L && cv$method != "reml") {
    sprintf(
      "This error is optimistic, because %d penalties were tuned to make it small. That of ridge_assess() is not.",
      count
    )
  } else if (count > 1L) {
    "Any error of this fit on its own rows is optimistic. That of ridge_assess() is not."
  }
}
