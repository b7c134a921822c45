#' @export
print.ridge_path <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  fit <- fit_of(x)
  print_heading(fit, fit$call)
  if (length(fit$lambda) > 1L) {
    print_path(path_table(fit), digits)
    return(invisible(x))
  }
  cat(describe_penalty(fit$lambda, fit$df, digits), "\n\nCoefficients:\n", sep = "")
  shown <- utils::head(fit$coefficients, 40L)
  print(format(shown, digits = digits), quote = FALSE, print.gap = 2L)
  print_omitted(NROW(fit$coefficients) - NROW(shown), "coef()")
  invisible(x)
}

#' @export
print.cv_ridge <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  fit <- fit_of(x)
  print_heading(fit, x$call)
  cat(x$name, describe_method(x), ":\n\n", sep = "")
  index <- x$index[!is.na(x$index[, 1L]), 1L, drop = FALSE]
  table <- data.frame(
    lambda = x$lambda[index], df = fit$df[index], measure = x$cvm[index], se = x$cvsd[index],
    row.names = paste0("lambda.", rownames(index))
  )
  print(table[c(TRUE, TRUE, TRUE, nrow(index) > 1L)], digits = digits)
  notes <- c(
    switch(x$limit,
      null = "Nothing beats the mean: the error is least where every penalised coefficient is shrunk to zero.",
      unpenalised = "No shrinkage helps: the error is least as the penalty goes to zero."
    ),
    if (x$capped) "GCV collapses near interpolation, so the path stops at df = 0.9 (n - 1)."
  )
  if (length(notes) > 0L) cat("", strwrap(notes), sep = "\n")
  invisible(x)
}

describe_method <- function(cv) {
  switch(cv$method,
    kfold = sprintf(
      ", by %d-fold cross-validation%s", cv$nfolds,
      if (cv$repeats > 1L) sprintf(" repeated %d times", cv$repeats) else ""
    ),
    loo = ", by leave-one-out cross-validation",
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
      "Ridge regression (%s) on %s and %s; lambda on the %s scale.", fit$settings$family,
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
  print(format(table, scientific = FALSE))
}

print_omitted <- function(count, source) {
  if (count > 0L) cat(sprintf("... and %s: see %s.\n", counted(count, "more", "more"), source))
}
