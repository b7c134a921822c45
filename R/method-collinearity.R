#' Measure collinearity
#'
#' @param x A numeric matrix or data frame; or a result of [ridge_fit()] or [cv_ridge()]
#'   with its data, whose design is used without its weights.
#' @return A list of class `ridge_collinearity`:
#' * `correlation`: the matrix of correlations.
#' * `vif`: the variance inflation factors, `Inf` for a column that is a linear combination of the others, and
#'   `NA` for a constant one.
#' * `condition`: the condition indices of the standardised columns, increasing.
#'
#' Its plot is the lower triangle of the correlations, with similar columns side by side unless `cluster = FALSE`.
#' @examples
#' collinearity <- ridge_collinearity(longley[1:6])
#' collinearity
#' plot(collinearity)
#' @export
ridge_collinearity <- function(x) {
  if (inherits(x, c("ridge_path", "cv_ridge"))) {
    data <- rows_of(fit_of(x), "`ridge_collinearity()`")
    x <- structure(columns_as_matrix(data$x), dimnames = list(NULL, data$names))
  }
  fit <- ridge_fit(x, numeric(NROW(x)), lambda = 1)
  model <- least_squares_model(fit, 0, "`ridge_collinearity()`")
  names <- fit$predictors
  varying <- model$penalised
  correlation <- matrix(NA_real_, length(names), length(names), dimnames = list(names, names))
  root <- vectors_of(model) * rep(sqrt(model$values / fit$nobs), each = length(varying))
  correlation[varying, varying] <- pmin(pmax(row_products(root), -1), 1)
  vif <- stats::setNames(rep(NA_real_, length(names)), names)
  vif[varying] <- rowSums(vectors_of(model)^2 * rep(fit$nobs / model$values, each = length(varying)))
  vif[intersect(varying, which(!coefficients_outside(model)$estimable[-1L]))] <- Inf
  values <- c(sort(model$values, decreasing = TRUE), numeric(length(varying) - model$rank))
  structure(
    list(correlation = correlation, vif = vif, condition = sqrt(values[1L] / values)),
    class = "ridge_collinearity"
  )
}

# The usual rule of thumb for severe collinearity.
severe_condition_index <- 30L

#' @export
print.ridge_collinearity <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  check_print_dots(...)
  cat(sprintf(
    "Collinearity of %s\n\nCondition number: %s (condition indices above %d: %d)\n",
    counted(length(x$vif), "column"), format(max(x$condition, 1), digits = digits), severe_condition_index,
    sum(x$condition > severe_condition_index)
  ))
  cat("\nVariance inflation factors, largest first:\n")
  shown <- utils::head(sort(x$vif, decreasing = TRUE, na.last = TRUE), print_limits$rows)
  print(signif(shown, digits))
  print_omitted(length(x$vif) - length(shown), "$vif")
  invisible(x)
}
