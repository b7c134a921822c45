# How much of a long result a printout shows, so that it fits on a screen or two.
print_limits <- list(rows = 20L, columns = 10L, values = 40L, lines = 10L, whole_table = 200L)

printed_rows <- function(table) if (nrow(table) > print_limits$whole_table) print_limits$values else nrow(table)

#' @export
print.ridge_path <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  check_print_dots(...)
  fit <- fit_of(x)
  print_heading(fit, fit$call)
  if (length(fit$lambda) > 1L) {
    print_path(path_table(fit), digits)
    return(invisible(x))
  }
  cat(describe_penalty(fit$lambda, fit$df, digits), "\n\n", sep = "")
  if (is_ridge(fit$settings)) {
    cat("Coefficients:\n")
    print_estimates(fit$coefficients, digits)
  } else {
    cat(sprintf("Coefficients, with %s:\n", counted(fit$nzero, "non-zero slope")))
    print_estimates(selected_coefficients(fit, fit$lambda), digits)
  }
  invisible(x)
}

print_estimates <- function(estimates, digits) {
  shown <- utils::head(estimates, unlist(print_limits[if (is.matrix(estimates)) c("rows", "columns") else "values"]))
  print(format(shown, digits = digits), quote = FALSE, right = TRUE, print.gap = 2L)
  print_omitted(length(estimates) - length(shown), "coef()")
}

print_call <- function(call) {
  cat("\nCall:\n", paste(utils::head(deparse(call), print_limits$lines), collapse = "\n"), "\n\n", sep = "")
}

print_heading <- function(fit, call) {
  print_call(call)
  cat(describe_fit(fit), sep = "\n")
}

describe_fit <- function(fit) {
  name <- model_name(fit$settings)
  c(
    sprintf(
      "%s%s (%s) on %s and %s%s; lambda on the %s scale.", toupper(substr(name, 1L, 1L)), substring(name, 2L),
      family_of(fit$settings)$label, counted(fit$nobs, "row"), counted(length(fit$predictors), "predictor"),
      describe_structure(fit[["map"]]), fit$lambda.scale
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

path_table <- function(fit) data.frame(lambda = fit$lambda, model_sizes(fit), dev.ratio = fit$dev.ratio)

# For each penalty. Ridge has a slope for every predictor, so it does not count them.
model_sizes <- function(fit) data.frame(fit[c(if (!is_ridge(fit$settings)) "nzero", "df")])

print_path <- function(table, digits) {
  shown <- unique(round(seq(1, nrow(table), length.out = print_limits$lines)))
  cat(sprintf("%d of the path's %d penalties:\n\n", length(shown), nrow(table)))
  table <- table[shown, ]
  table$lambda <- formatC(table$lambda, digits = digits, format = "g")
  table[c("df", "dev.ratio")] <- lapply(table[c("df", "dev.ratio")], round, digits)
  print(format(Filter(Negate(anyNA), table), scientific = FALSE, digits = digits))
}

print_omitted <- function(count, source) {
  if (count > 0L) cat(sprintf("... and %s: see %s.\n", counted(count, "more", "more"), source))
}
