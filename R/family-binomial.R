family_binomial <- function() {
  new_glm_family(
    name = "binomial",
    link = "logit",
    glm = stats::binomial,
    read_response = read_binary,
    measures = c("deviance", "class", "auc", "mse", "mae"),
    rare_rows = rarer_class_rows,
    mean = stats::plogis,
    mean_derivative = stats::dlogis,
    lazy_mean = function(table, link) bquote(1 / (1 + .(lazy_exp(table, call("-", 0, link))))),
    log_likelihood = binomial_log_likelihood
  )
}

read_binary <- function(y, name, design) {
  if (is.numeric(y) && NCOL(y) == 1L && !is_two_codes(y)) {
    y <- read_bounded(y, name, "between 0 and 1", 1)
    weights <- design$data$weights %||% 1
    check_classes_occur(c(sum(weights * (1 - y)), sum(weights * y)) > 0, c("0", "1"), name)
    return(list(y = y, levels = c("0", "1")))
  }
  response <- read_classes(y, name, design)
  if (length(response$levels) > 2L) {
    abort(
      "data", "`%s` must have two classes, but has %d: %s. Use `family = \"multinomial\"`.",
      name, length(response$levels), quoted(response$levels, "\"")
    )
  }
  # Of two columns of counts, glm() takes the first as the successes and glmnet the second.
  order <- if (NCOL(y) > 1L && !is.null(design$blueprint$formula)) 2:1 else 1:2
  list(y = response$y[, order[2L]], trials = response$trials, levels = response$levels[order])
}

# Two numbers that cannot both be proportions, such as 1 and 2, are classes.
is_two_codes <- function(y) {
  ends <- c(min(y), max(y))
  all(is.finite(ends)) && (ends[1L] < 0 || ends[2L] > 1) && all(y == ends[1L] | y == ends[2L])
}

rarer_class_rows <- function(data) {
  successes <- which(positive_rows(data) & data$y > 0)
  failures <- which(positive_rows(data) & data$y < 1)
  if (length(failures) < length(successes)) failures else successes
}

# As in glm(), the weights are the trials unless the response counted them.
binomial_log_likelihood <- function(fit, lambda) {
  data <- fit$data
  weights <- data$weights %||% rep(1, data$x$nrow)
  trials <- if (any(data$trials > 1)) data$trials else weights
  probability <- stats::plogis(as.vector(linear_predictor(fit, data, lambda)))
  sum((weights / trials * stats::dbinom(round(trials * data$y), round(trials), probability, log = TRUE))[trials > 0])
}
