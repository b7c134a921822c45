# The arguments that ridge_fit() and cv_ridge() share, checked once.

# `args` is the frame of either function.
new_job <- function(args, call) {
  args$call <- call
  for (flag in c("standardize", "intercept", "model")) check_flag(args[[flag]], flag)
  penalties <- check_penalties(args)
  lambda_scale <- check_lambda_scale(args)
  design <- new_design(args)
  family <- check_family(args$family)
  design$data$y <- check_response(design$data$y, design$response)
  if (NCOL(design$data$offset) > 1L) refuse("offset", "a vector", design$data$offset)
  settings <- list(
    family = family$name,
    standardize = args$standardize,
    intercept = design$intercept,
    penalty.factor = check_penalty_factor(args$penalty.factor, design),
    lambda.scale = lambda_scale,
    glmnet_scale = family$glmnet_scale,
    scale = if (lambda_scale == "glmnet") family$glmnet_scale else "textbook"
  )
  problem <- list(data = design$data, settings = settings, stands_alone = !args$model)
  list(design = design, problem = problem, penalties = penalties)
}

check_family <- function(family) {
  check_choice(family, "family", "gaussian")
  list(name = "gaussian", glmnet_scale = "per_weight_and_response")
}

check_response <- function(y, name) {
  if (is.character(y) || is.factor(y)) check_text(y, name, needs_numbers = TRUE)
  if (!(is_number_storage(y) || is.logical(y)) || NCOL(y) != 1L) refuse(name, "a numeric vector", y)
  if (is.object(y) || !is.null(dim(y))) as.vector(unclass(y)) else y
}

check_lambda_scale <- function(args) {
  alpha <- args$alpha
  if (!is.null(alpha) && !(is_number(alpha) && alpha == 0)) {
    abort(
      "argument", "`alpha` must be 0, for ridge, not %s. The glmnet package fits the lasso and the elastic net.",
      describe(alpha)
    )
  }
  if (!is.null(alpha) && !"lambda.scale" %in% names(args$call)) {
    return("glmnet")
  }
  check_choice(args$lambda.scale, "lambda.scale", c("textbook", "glmnet"))
}

check_penalties <- function(args) {
  if (!is.null(args$lambda) && !is.null(args$df)) abort("argument", "Give `lambda` or `df`, not both.")
  ordered <- function(values, decreasing) {
    if (length(values) == 1L) values else sort(values, decreasing)
  }
  ratio <- args$lambda.min.ratio
  list(
    lambda = if (!is.null(args$lambda)) ordered(check_numbers(args$lambda, "lambda", 0), TRUE),
    df = if (!is.null(args$df)) ordered(check_numbers(args$df, "df", 0), FALSE),
    nlambda = check_count(args$nlambda, "nlambda", most = 100000L),
    min_ratio = if (!is.null(ratio)) check_fraction(ratio, "lambda.min.ratio")
  )
}

# A name may be that of a column, or of a term, which stands for all its columns.
check_penalty_factor <- function(factors, design) {
  columns <- design$data$names
  if (is.null(factors)) {
    return(rep(1, length(columns)))
  }
  values <- check_numbers(factors, "penalty.factor", least = 0, finite = FALSE)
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
penalty_factor_gain <- function(settings, lambda_scale = settings$lambda.scale) {
  if (lambda_scale != "glmnet") {
    return(1)
  }
  factors <- settings$penalty.factor
  total <- sum(replace(factors, is.infinite(factors), 1))
  if (total > 0) length(factors) / total else 1
}
