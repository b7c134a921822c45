# Responses of two classes, under any link.

read_binary <- function(y, name, design) {
  if (is.numeric(y) && NCOL(y) == 1L && !is_two_codes(y)) {
    y <- read_bounded(y, name, response_rule("binomial"))
    weights <- design$data$weights %||% 1
    check_classes_occur(c(sum(weights * (1 - y)), sum(weights * y)) > 0, c("0", "1"), name)
    return(list(y = y, levels = c("0", "1")))
  }
  response <- read_classes(y, name, design)
  check_two_classes(response$levels, name)
  # Of two columns of counts, glm() takes the first as the successes and glmnet the second.
  order <- if (NCOL(y) > 1L && !is.null(design$blueprint$formula)) 2:1 else 1:2
  list(y = response$y[, order[2L]], trials = response$trials, levels = response$levels[order])
}

check_two_classes <- function(levels, name) {
  if (length(levels) > 2L) {
    abort(
      "data", "`%s` must have two classes, but has %d: %s. Use `family = \"multinomial\"`.",
      name, length(levels), quoted(levels, "\"")
    )
  }
  levels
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
binomial_log_likelihood <- function(y, probability, weights, trials) {
  if (!any(trials > 1)) trials <- weights
  sum(weights / trials * stats::dbinom(round(trials * y), round(trials), probability, log = TRUE))
}
