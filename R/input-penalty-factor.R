# Penalty factors: one for each column of a design.

# A name may be that of a column, or of a term, which stands for all its columns.
match_penalty_factors <- function(factors, design) {
  columns <- design$data$names
  if (is.null(factors)) {
    return(rep(1, length(columns)))
  }
  values <- unname(factors)
  given <- names(factors)
  if (is.null(given) || identical(given, columns)) {
    if (length(values) != length(columns)) {
      abort(
        "argument", "`penalty.factor` must have names, or one value for each of the %s, not %d.",
        counted(length(columns), "column"), length(values)
      )
    }
    return(values)
  }
  if (any(is_blank(given)) || anyDuplicated(given)) {
    abort("argument", "`penalty.factor` must name each of its values, and each column once.")
  }
  terms <- attr(design$blueprint$terms, "term.labels")[design$blueprint$term_of]
  # Only a run's first column is named by its term; see dot_runs().
  terms[columns %in% backticked(design$blueprint$runs$hidden)] <- NA
  known <- c(columns, terms)
  given <- ifelse(given %in% known, given, backticked(given))
  if (!all(given %in% known)) {
    abort(
      "argument", "`penalty.factor` names %s, not a column of the model.", quoted(names(factors)[!given %in% known])
    )
  }
  position <- match(columns, given)
  position[is.na(position)] <- match(terms, given)[is.na(position)]
  ifelse(is.na(position), 1, values[position])
}

# glmnet rescales the factors to sum to the number of columns, an excluded column counting as 1.
penalty_factor_multiplier <- function(settings, lambda_scale = settings$lambda.scale) {
  if (lambda_scale != "glmnet") {
    return(1)
  }
  factors <- settings$penalty.factor
  total <- sum(replace(factors, is.infinite(factors), 1))
  if (total > 0) length(factors) / total else 1
}
