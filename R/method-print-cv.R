#' @export
print.cv_ridge <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  check_print_dots(...)
  fit <- fit_of(x)
  print_heading(fit, x$call)
  cat(x$name, describe_method(x), ":\n\n", sep = "")
  if (is.matrix(x$cvm)) {
    best <- cbind(x$index["min", ], seq_len(ncol(x$cvm)))
    table <- data.frame(lambda.min = x$lambda.min, df = fit$df[best[, 1L]], measure = x$cvm[best], se = x$cvsd[best])
  } else {
    index <- x$index[!is.na(x$index[, 1L]), 1L, drop = FALSE]
    table <- data.frame(
      lambda = x$lambda[index], model_sizes(fit)[index, , drop = FALSE], measure = x$cvm[index], se = x$cvsd[index],
      row.names = paste0("lambda.", rownames(index))
    )
  }
  print(utils::head(Filter(Negate(anyNA), table), print_limits$rows), digits = digits)
  print_omitted(nrow(table) - print_limits$rows, "$lambda.min")
  if (!is.null(x$alphas)) print_alphas(x, digits)
  if (!is.null(x[["block.df"]])) print_blocks(x, digits)
  if (!is.null(x[["variance"]])) print_variances(x$variance, digits)
  notes <- describe_validation(x)
  if (length(notes) > 0L) cat("", strwrap(notes), sep = "\n")
  invisible(x)
}

print_alphas <- function(cv, digits) {
  best <- cv$alphas[cv$alphas$is.min, ]
  table <- data.frame(best["alpha"], lambda.min = best$lambda, best["nzero"], measure = best$cvm, se = best$cvsd)
  cat("\nEach alpha at its best penalty, on the same folds:\n\n")
  print(cbind(table, ` ` = ifelse(best$alpha == cv$alpha, "(chosen)", "")), digits = digits, row.names = FALSE)
}

describe_method <- function(cv) {
  switch(cv$method,
    kfold = paste(", by", cv[["scheme"]] %||% describe_folds(cv$nfolds, cv$repeats)),
    loo = if (family_of(cv$fit$settings)$is_least_squares) {
      ", by leave-one-out cross-validation"
    } else {
      ", by approximate leave-one-out (one Newton step)"
    },
    ""
  )
}

describe_validation <- function(cv) {
  c(describe_choice(cv), describe_search(cv), describe_left_out(cv$left.out), describe_tuned_blocks(cv))
}

describe_choice <- function(cv) {
  fit <- cv$fit
  factors <- working_fit(fit)$settings$penalty.factor
  if (!any(factors > 0 & is.finite(factors))) {
    return("No column is penalised, so every penalty gives the same fit.")
  }
  limits <- fit$settings$limits
  can_be_zero <- is.null(limits) || all(limits[, 1L] <= 0 & limits[, 2L] >= 0)
  is_intercept_only <- fit$settings$intercept && all(factors > 0) && !has_offset(fit) && can_be_zero
  null <- if (is_intercept_only) family_of(fit$settings)$null_label else "null model"
  has_target <- !is.null(fit[["map"]]$target)
  if (has_target) null <- "target"
  # Slopes rank the rows however much they are shrunk, so a ranking measure is compared with chance, which is 0.5.
  is_ranking <- names(cv$name) %in% ranking_measures
  if (cv$limit == "null" && !is_ranking) {
    return(paste0(
      "Nothing beats the ", null, ": the error is least where every penalised coefficient is shrunk ",
      if (has_target) "to it." else if (can_be_zero) "to zero." else "as far as its limits allow."
    ))
  }
  is_null_close <- !is.matrix(cv$cvm) && if (is_ranking) {
    isTRUE(cv$cvlo[cv$index[1L]] <= 0.5)
  } else {
    # Only a default path is sure to start at the null model.
    cv$index[2L] %in% 1L && !any(c("lambda", "df") %in% names(cv$call))
  }
  best <- if (is_ranking) "ranking is best" else "error is least"
  c(
    switch(cv$limit,
      null = "The ranking is best at the largest penalty, where predictions hardly vary. Use the deviance for risks.",
      unpenalised = paste0(if (!is_null_close) "No shrinkage helps. ", "The ", best, " as the penalty goes to zero."),
      floor = sprintf("The %s at lambda = %.3g, the smallest searched.", best, min(cv$lambda))
    ),
    if (is_null_close) sprintf("The %s is within one standard error of the best.", null)
  )
}

describe_search <- function(cv) {
  # Version 0.1.0 saved only `capped`.
  end <- cv$search.end %||% if (cv$capped) "interpolation" else "complete"
  if (end == "interpolation") {
    "GCV collapses near interpolation, so the path stops at df = 0.9 (n - 1)."
  } else if (end == "budget" && cv$limit != "floor") {
    sprintf("To save time, penalties below %.3g were not searched.", min(cv$lambda))
  } else if (end == "edge") {
    sprintf("Below lambda = %.3g a fitted mean is at or near the edge of the link's range.", min(cv$lambda))
  } else if (end == "saturated" && cv$limit == "floor") {
    "The fit there leaves practically none of the training deviance."
  }
}

describe_left_out <- function(counts) {
  c(
    if (isTRUE(counts["rows"] > 0)) {
      sprintf("Left out: %s of a class that the training set lacks.", counted(counts[["rows"]], "held-out row"))
    },
    if (isTRUE(counts["folds"] > 0)) {
      sprintf("Left out: %s in which the measure is undefined.", counted(counts[["folds"]], "fold"))
    }
  )
}
