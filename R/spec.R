# The arguments that ridge_fit() and cv_ridge() share, checked once.

# `args` is the frame of either function.
new_job <- function(args, call) {
  args$call <- call
  for (flag in c("standardize", "intercept", "model", "sparse")) check_flag(args[[flag]], flag)
  penalties <- check_penalties(args)
  lambda_scale <- check_lambda_scale(args)
  family <- check_family(args$family)
  args$is_cox <- family$name == "cox"
  if (!args$is_cox && "ties" %in% names(call)) abort("argument", "`ties` is for `family = \"cox\"`.")
  design <- new_design(args)
  if (family$name == "gaussian" && NCOL(design$data$y) > 1L) family <- check_family("mgaussian")
  design$data <- read_response(family$name, design)
  settings <- list(
    family = family$name,
    ties = if (args$is_cox) check_choice(args$ties, "ties", c("efron", "breslow")),
    standardize = args$standardize,
    intercept = design$intercept && !args$is_cox,
    penalty.factor = check_penalty_factor(args$penalty.factor, design),
    lambda.scale = lambda_scale,
    glmnet_scale = family$glmnet_scale,
    scale = if (lambda_scale == "glmnet") family$glmnet_scale else "textbook"
  )
  is_chunked <- !is.null(design$summary)
  problem <- list(
    data = if (!is_chunked) design$data, settings = settings, summary = design$summary, names = design$data$names,
    stands_alone = is_chunked || !args$model
  )
  if (!is.null(penalties$df) && !is_least_squares(settings)) {
    penalties <- list(lambda = penalties_for_df(problem, penalties$df, args$threads))
  }
  list(design = design, problem = problem, penalties = penalties)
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
  penalties <- list(
    lambda = if (!is.null(args$lambda)) ordered(check_numbers(args$lambda, "lambda", 0), TRUE),
    df = if (!is.null(args$df)) ordered(check_numbers(args$df, "df", 0), FALSE),
    nlambda = check_count(args$nlambda, "nlambda", most = 100000L),
    min_ratio = if (!is.null(ratio)) check_fraction(ratio, "lambda.min.ratio")
  )
  given <- length(penalties$lambda) + length(penalties$df)
  if (given > 0L && (!is.null(ratio) || !penalties$nlambda %in% c(100L, given))) {
    warn(
      "`%s` shapes the default path, so it has no effect beside `%s`.",
      if (is.null(ratio)) "nlambda" else "lambda.min.ratio", if (is.null(args$df)) "lambda" else "df"
    )
  }
  penalties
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
