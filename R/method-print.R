#' @export
print.ridge_path <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  check_print_dots(...)
  fit <- fit_of(x)
  print_heading(fit, fit$call)
  if (length(fit$lambda) > 1L) {
    print_path(path_table(fit), digits)
    return(invisible(x))
  }
  cat(describe_penalty(fit$lambda, fit$df, digits), "\n\nCoefficients:\n", sep = "")
  print_estimates(fit$coefficients, digits)
  invisible(x)
}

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
      lambda = x$lambda[index], df = fit$df[index], measure = x$cvm[index], se = x$cvsd[index],
      row.names = paste0("lambda.", rownames(index))
    )
  }
  print(utils::head(Filter(Negate(anyNA), table), 20L), digits = digits)
  print_omitted(nrow(table) - 20L, "$lambda.min")
  notes <- describe_validation(x)
  if (length(notes) > 0L) cat("", strwrap(notes), sep = "\n")
  invisible(x)
}

describe_validation <- function(cv) c(describe_choice(cv), describe_search(cv), describe_left_out(cv$left.out))

describe_choice <- function(cv) {
  fit <- cv$fit
  factors <- fit$settings$penalty.factor
  if (!any(factors > 0 & is.finite(factors))) {
    return("No column is penalised, so every penalty gives the same fit.")
  }
  has_offset <- fit$blueprint$needs_newoffset || !is.null(attr(fit$blueprint$terms, "offset"))
  is_mean <- is_least_squares(fit$settings) && fit$settings$intercept && all(factors > 0) && !has_offset
  null <- if (is_mean) "mean" else "null model"
  # However much they are shrunk, the slopes still rank the rows. The null model ranks them by chance.
  is_ranking <- names(cv$name) %in% c("auc", "C")
  if (cv$limit == "null" && !is_ranking) {
    return(paste0(
      "Nothing beats the ", null, ": the error is least where every penalised coefficient is shrunk to zero."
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
  if (cv$capped) {
    "GCV collapses near interpolation, so the path stops at df = 0.9 (n - 1)."
  } else if (identical(cv$search.end, "budget") && cv$limit != "floor") {
    sprintf("To save time, penalties below %.3g were not searched.", min(cv$lambda))
  } else if (identical(cv$search.end, "saturated") && cv$limit == "floor") {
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

print_estimates <- function(estimates, digits) {
  shown <- utils::head(estimates, if (is.matrix(estimates)) c(20L, 10L) else 40L)
  print(format(shown, digits = digits), quote = FALSE, right = TRUE, print.gap = 2L)
  print_omitted(length(estimates) - length(shown), "coef()")
}

describe_method <- function(cv) {
  switch(cv$method,
    kfold = sprintf(
      ", by %d-fold cross-validation%s", cv$nfolds,
      if (cv$repeats > 1L) sprintf(" repeated %d times", cv$repeats) else ""
    ),
    loo = if (is_least_squares(cv$fit$settings)) {
      ", by leave-one-out cross-validation"
    } else {
      ", by approximate leave-one-out (one Newton step)"
    },
    ""
  )
}

print_call <- function(call) {
  cat("\nCall:\n", paste(utils::head(deparse(call), 10L), collapse = "\n"), "\n\n", sep = "")
}

print_heading <- function(fit, call) {
  print_call(call)
  cat(describe_fit(fit), sep = "\n")
}

describe_fit <- function(fit) {
  c(
    sprintf(
      "Ridge regression (%s) on %s and %s; lambda on the %s scale.",
      paste(
        c(fit$settings$family, sprintf("%s ties", tools::toTitleCase(as.character(fit$settings$ties)))), collapse = ", "
      ),
      counted(fit$nobs, "row"), counted(length(fit$settings$penalty.factor), "predictor"),
      fit$lambda.scale
    ),
    describe_dropped(fit$na.action)
  )
}

describe_dropped <- function(na_action) {
  if (!is.null(na_action)) sprintf("  (%s)", stats::naprint(na_action))
}

describe_penalty <- function(lambda, df, digits) {
  if (length(lambda) > 1L) {
    return("Each response has its own lambda")
  }
  paste0(
    "lambda = ", format(lambda, digits = digits),
    if (!is.na(df)) paste0(", effective degrees of freedom = ", format(df, digits = digits))
  )
}

path_table <- function(fit) data.frame(lambda = fit$lambda, df = fit$df, dev.ratio = fit$dev.ratio)

print_path <- function(table, digits) {
  shown <- unique(round(seq(1, nrow(table), length.out = 10L)))
  cat(sprintf("%d of the path's %d penalties:\n\n", length(shown), nrow(table)))
  table <- table[shown, ]
  table$lambda <- formatC(table$lambda, digits = digits, format = "g")
  table[c("df", "dev.ratio")] <- lapply(table[c("df", "dev.ratio")], round, digits)
  print(format(Filter(Negate(anyNA), table), scientific = FALSE, digits = digits))
}

print_omitted <- function(count, source) {
  if (count > 0L) cat(sprintf("... and %s: see %s.\n", counted(count, "more", "more"), source))
}
