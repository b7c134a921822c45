# A family is a list of all that R needs to know about one kind of response. Its loss and derivatives are in Rust.
#
# To add one, write its constructor in R/family-<name>.R and list it here. The constructor's arguments are the
# family's parameters. A fit saves only the name and the parameters, from which family_of() rebuilds the list.
# Family objects are read by R/family-object.R.
family_constructors <- function() {
  list(
    gaussian = family_gaussian,
    mgaussian = family_mgaussian,
    binomial = \() family_glm("binomial", list(link = "logit", variance = "binomial"), list()),
    poisson = \() family_glm("poisson", list(link = "log", variance = "power", parameter = 1), list()),
    multinomial = family_multinomial,
    cox = family_cox
  )
}

# The defaults describe a likelihood that is maximised by Newton's method. `data` is a design's; see R/input-design.R.
new_family <- function(
  name,
  parameters = list(),
  # What Rust needs to build it, given the mean response.
  for_engine = function(mean) c(list(name = name), parameters),
  # The family that takes over when the response is a matrix, if another does.
  multivariate = NULL,

  # function(y, name, design): see R/input-response.R.
  read_response,
  # For a likelihood that can be read in chunks; see response_rule().
  response_rule = NULL,
  # Special terms of a formula: the first may change the terms, and the second may refuse their values.
  prepare_terms = identity,
  check_variables = function(variables) NULL,

  # Whether the loss is a sum of squares, so that a summary of the rows determines the fit.
  is_least_squares = FALSE,
  # FALSE where a constant added to the linear predictor leaves the likelihood unchanged.
  has_intercept = TRUE,
  # Whether tests and intervals use the normal distribution rather than t.
  has_known_dispersion = TRUE,
  # How the engine converts a penalty from glmnet's scale.
  glmnet_scale = "per_weight",
  # Whether the lasso keeps or drops a predictor's slopes for all the outputs together.
  is_grouped = FALSE,
  # Follows the error for an offset that is out of range.
  offset_hint = "",

  # The values of `method` and `type.measure`, the default first; other names for measures; and the optional
  # features that are listed in R/spec-support.R.
  methods = "kfold",
  measures,
  measure_aliases = character(),
  features = character(),
  # For stratifying folds: the rows of the rarer outcome, and function(data) giving each row's `event` time and
  # `survival` time. AUC and concordance compare an event with the rows that survive it.
  rare_rows = function(data) integer(),
  event_times = NULL,
  # function(data): the `codes` that `stratify` balances, and their `label`.
  fold_strata = quartile_strata,
  # How its predictions are judged; see R/assess.R.
  assessment = numeric_assessment,

  # The name of the link, unless it is the identity or has several outputs.
  link_name = NULL,
  # What emmeans calls the mean.
  mean_label = "response",
  # The inverse link, on an array of rows by outputs by penalties, and its derivative.
  mean,
  mean_derivative = NULL,
  # The linear predictors that give a valid mean.
  link_range = c(-Inf, Inf),
  # function(table, link): the inverse link as a dplyr expression, if it can be one.
  lazy_mean = NULL,
  # The values of `type` in residuals(), the default first, and function(fit, lambda, type).
  residual_types,
  residuals,
  plotted_residuals = residual_types[1L],

  # function(fit, lambda): the deviance at each penalty.
  deviance = deviance_at,
  # function(fit, lambda, model): a logLik object. `model` is lazy, and exists only with the "covariance" feature.
  log_likelihood = NULL,
  # function(fit, lambda, purpose): the model from which standard errors come; see R/model-decomposition.R.
  model = likelihood_model,
  covariance = function(fit, model, type) model$variance * unscaled_covariance(model, type),
  # function(fit): elements that a fit of one penalty gains before it loses its rows.
  in_place_of_rows = function(fit) NULL,

  # For REML: how the engine estimates the dispersion; and function(fit, lambda, dispersion), which gives the residual
  # variance on the scale of the link, for a row of unit weight and for a typical row.
  reml_dispersion = "one",
  residual_variance = NULL,

  # For summary(): function(fit, lambda, level) gives its elements, function(table) adapts its table of tests at
  # `lambda = 0`, and function(x, digits) prints its last lines. The last two serve summarise_likelihood().
  summarise = summarise_likelihood,
  summary_columns = identity,
  print_summary = print_deviances,
  # function(fit, lambda): further elements of the summary of any model that is not least squares.
  summary_elements = function(fit, lambda) NULL,
  # What the exponential of a slope is called, if it has a meaning.
  ratio_label = NULL,
  # function(fit, model): further columns of glance().
  glance_columns = function(fit, model) NULL,
  # For printouts and plots.
  label = name,
  link_label = "Linear predictor",
  null_label = "null model"
) {
  as.list(environment())
}

# Building a family would add noticeably to the time of a small fit, so those without parameters are built only once.
family_cache <- new.env(parent = emptyenv())

# The family that `settings` name, with whichever of its parameters they hold.
family_of <- function(settings) {
  name <- settings$family
  if (!is.null(settings[["link_variance"]])) {
    return(family_glm(name, settings[["link_variance"]]))
  }
  family <- family_cache[[name]]
  if (is.null(family)) {
    constructor <- family_constructors()[[name]]
    family <- do.call(constructor, settings[names(settings) %in% names(formals(constructor))], quote = TRUE)
    if (length(family$parameters) == 0L) family_cache[[name]] <- family
  }
  family
}

# `family` is the user's argument, and `parameters` are the family parameters that the user gave.
check_family <- function(family, parameters = list()) {
  constructors <- family_constructors()
  if (rlang::is_string(family, glm_family_names)) family <- getExportedValue("stats", family)
  if (is.function(family)) family <- with_context("argument", "`family` could not be called", family())
  is_object <- inherits(family, "family")
  settings <- if (is_object) {
    read_family_object(family)
  } else {
    list(family = check_choice(family, "family", names(constructors)))
  }
  for (parameter in names(parameters)) {
    owners <- names(Filter(\(constructor) parameter %in% names(formals(constructor)), constructors))
    if (!settings$family %in% owners) {
      abort("argument", "`%s` is for `family = %s`.", parameter, quoted(owners, "\""))
    }
  }
  family <- family_of(c(settings, parameters))
  # glmnet never scales the response of a family that is given as an object.
  if (is_object) family$glmnet_scale <- "per_weight"
  family
}

family_for_response <- function(family, y) {
  if (NCOL(y) > 1L && !is.null(family$multivariate)) family_of(list(family = family$multivariate)) else family
}

# Whether the engine centres the columns. Without an intercept it may, if that leaves the likelihood unchanged.
centres_columns <- function(settings, family = family_of(settings)) settings$intercept || !family$has_intercept
