family_poisson <- function() {
  new_glm_family(
    name = "poisson",
    link = "log",
    glm = stats::poisson,
    read_response = read_counts,
    offset_hint = " Give an exposure as its `log()`.",
    measures = c("deviance", "mse", "mae"),
    rare_rows = function(data) which(positive_rows(data) & data$y > 0),
    mean = exp,
    mean_derivative = exp,
    lazy_mean = lazy_exp,
    log_likelihood = poisson_log_likelihood
  )
}

# The mean counts for which the solver keeps its accuracy.
mean_count_range <- c(1e-8, 1e50)

read_counts <- function(y, name, design) {
  if (NCOL(y) > 1L) refuse(name, "a vector of counts", y)
  y <- read_bounded(y, name, "finite and not negative")
  weights <- design$data$weights %||% 1
  average <- mean(y * (weights / max(weights))) / mean(weights / max(weights))
  if (average == 0) abort("data", "`%s` must not be zero in every row.", name)
  if (average < mean_count_range[1L] || average > mean_count_range[2L]) {
    abort("data", "`%s` must have a mean between 1e-8 and 1e50, not %g. Rescale it.", name, average)
  }
  list(y = y)
}

poisson_log_likelihood <- function(fit, lambda) {
  -loss_at(fit, lambda)$loss - sum((fit$data$weights %||% 1) * lgamma(fit$data$y + 1))
}
