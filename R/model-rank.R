# Whether the fit at `lambda = 0` is unique.

note_non_unique <- function(result, problem) {
  if (!any(result$lambda == 0) || !is_ridge(problem$settings)) {
    return(invisible())
  }
  rank <- round(result$df[result$lambda == 0][1L])
  if (is.na(rank) && !is.null(problem$data)) rank <- design_rank(problem, result$full_rank)
  if (!is.na(rank) && rank < result$full_rank) {
    inform(
      "The unpenalised fit is not unique: %d coefficients have rank %s. `lambda = 0` gives that of least norm.",
      result$full_rank, paste0(attr(rank, "bound"), sprintf("%d", rank))
    )
  }
}

# The rank of so many coefficients, for a fit whose degrees of freedom are NA: that of least squares on the
# same columns, for each output. Where the columns are too many to decompose, the rows give an upper bound.
design_rank <- function(problem, coefficients) {
  data <- problem$data
  settings <- problem$settings
  settings$intercept <- centres_columns(settings)
  settings[c("family", "scale")] <- list("gaussian", "textbook")
  settings$link_variance <- NULL
  zeros <- list(x = data$x, y = numeric(data$x$nrow), weights = data$weights)
  result <- engine_fit(list(data = zeros, settings = settings), list(lambda = 0))
  outputs <- coefficients / max(result$full_rank, 1)
  if (is.na(result$df)) {
    return(structure(outputs * (result$summary$count - settings$intercept), bound = "at most "))
  }
  round(outputs * result$df)
}
