# What R needs to know of each family. The loss and its derivatives are in Rust.
#   measures  the values of `type.measure`, the default first
#   methods   the values of `method`
#   mean      the inverse link, on an array of rows by outputs by penalties
families <- list(
  gaussian = list(
    measures = c("mse", "deviance", "mae"), methods = c("kfold", "loo", "gcv", "reml"), mean = identity
  ),
  mgaussian = list(
    measures = c("mse", "deviance", "mae"), methods = c("kfold", "loo", "gcv", "reml"), mean = identity
  ),
  binomial = list(
    measures = c("deviance", "class", "auc", "mse", "mae"), methods = c("kfold", "loo"), mean = stats::plogis,
    glm = stats::binomial
  ),
  poisson = list(
    measures = c("deviance", "mse", "mae"), methods = c("kfold", "loo"), mean = exp, glm = stats::poisson
  ),
  multinomial = list(
    measures = c("deviance", "class", "mse", "mae"), methods = "kfold", mean = function(link) softmax(link)
  ),
  cox = list(measures = c("deviance", "C"), methods = "kfold", mean = exp)
)

is_least_squares <- function(settings) settings$family == "gaussian" || settings$family == "mgaussian"

check_family <- function(family) {
  if (is.function(family)) family <- with_context("argument", "`family` could not be called", family())
  if (!inherits(family, "family")) {
    name <- check_choice(family, "family", names(families))
    return(list(name = name, glmnet_scale = if (name == "gaussian") "per_weight_and_response" else "per_weight"))
  }
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  if (!isTRUE(links[family$family] == family$link)) {
    abort(
      "argument", "`family` must be gaussian(), binomial() or poisson() with its default link, not %s(\"%s\").",
      family$family, family$link
    )
  }
  list(name = family$family, glmnet_scale = "per_weight")
}

# Each output's slice of an array of rows by outputs by penalties.
output_slices <- function(values) lapply(seq_len(ncol(values)), function(k) values[, k, , drop = FALSE])

softmax <- function(link) {
  slices <- output_slices(link)
  top <- do.call(pmax, slices)
  total <- Reduce(`+`, lapply(slices, function(slice) exp(slice - top)))
  for (k in seq_along(slices)) link[, k, ] <- exp(slices[[k]] - top) / total
  link
}

# The likeliest class for each row and penalty; a tie goes to the first.
likeliest_class <- function(link, levels) {
  slices <- if (is.matrix(link)) list(0 * link, link) else output_slices(link)
  top <- do.call(pmax, slices)
  best <- rep(NA_integer_, length(top))
  for (k in rev(seq_along(slices))) best[which(slices[[k]] == top)] <- k
  last <- length(dim(link))
  matrix(levels[best], nrow(link), dim(link)[last], dimnames = dimnames(link)[c(1L, last)])
}
