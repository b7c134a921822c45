# Penalty factors and bounds: one for each column of a design.

match_penalty_factors <- function(penalty, design) {
  factors <- rep(1, length(design$data$names))
  if (!is.null(penalty$factors)) factors <- match_by_column(penalty$factors, design, "penalty.factor", 1)
  replace(factors, match_column_set(penalty$exclude, design, "exclude"), Inf)
}

# The positions of some columns, given by number or by the names of columns or terms.
match_column_set <- function(columns, design, argument) {
  count <- length(design$data$names)
  if ((is.character(columns) || is.factor(columns)) && length(columns) > 0L) {
    names <- unique(as.character(columns))
    return(which(match_by_column(stats::setNames(rep(1, length(names)), names), design, argument, 0) == 1))
  }
  if (length(columns) > 0L && !(is.numeric(columns) && all(columns %in% seq_len(count)))) {
    refuse(argument, sprintf("names, or column numbers from 1 to %d", count), columns)
  }
  unique(as.integer(columns))
}

# A row for each column: its lower bound and its upper one. NULL where there are none.
match_limits <- function(limits, design, factors) {
  if (is.null(limits)) {
    return(NULL)
  }
  side <- function(values, name, default) {
    is_common <- length(values) == 1L && is.null(names(values))
    if (is_common) rep(values, length(factors)) else match_by_column(values, design, name, default)
  }
  lower <- side(limits$lower, "lower.limits", -Inf)
  upper <- side(limits$upper, "upper.limits", Inf)
  refuse_first <- function(is_bad, fault) {
    j <- which(is_bad)[1L]
    if (!is.na(j)) abort("argument", fault, column_label(design$data, j), lower[j], upper[j])
  }
  refuse_first(lower > upper | lower == Inf | upper == -Inf, "%s has no slope between its limits, %g and %g.")
  refuse_first(is.infinite(factors) & (lower > 0 | upper < 0), "%s is excluded, but its limits, %g and %g, rule out 0.")
  cbind(lower, upper, deparse.level = 0L)
}

# A name may be that of a column, or of a term, which stands for all its columns. Those not named get the `default`.
match_by_column <- function(named, design, argument, default) {
  columns <- design$data$names
  values <- unname(named)
  given <- names(named)
  if (is.null(given) || identical(given, columns)) {
    if (length(values) != length(columns)) {
      abort(
        "argument", "`%s` must have names, or one value for each of the %s, not %d.",
        argument, counted(length(columns), "column"), length(values)
      )
    }
    return(values)
  }
  if (any(is_blank(given)) || anyDuplicated(given)) {
    abort("argument", "`%s` must name each of its values, and each column once.", argument)
  }
  terms <- attr(design$blueprint$terms, "term.labels")[design$blueprint$term_of]
  # Only a run's first column is named by its term; see dot_runs().
  terms[columns %in% backticked(design$blueprint$runs$hidden)] <- NA
  known <- c(columns, terms)
  given <- ifelse(given %in% known, given, backticked(given))
  if (!all(given %in% known)) {
    abort("argument", "`%s` names %s, not a column of the model.", argument, quoted(names(named)[!given %in% known]))
  }
  position <- match(columns, given)
  position[is.na(position)] <- match(terms, given)[is.na(position)]
  ifelse(is.na(position), default, values[position])
}

# glmnet rescales the factors to sum to the number of columns, an excluded column counting as 1. It has no
# penalty matrices or kernels, so beside those they stay as they are.
penalty_factor_multiplier <- function(settings, lambda_scale = settings$lambda.scale) {
  if (lambda_scale != "glmnet" || length(settings$unscaled) > 0L) {
    return(1)
  }
  factors <- settings$penalty.factor
  total <- sum(replace(factors, is.infinite(factors), 1))
  if (total > 0) length(factors) / total else 1
}
