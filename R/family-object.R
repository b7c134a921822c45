# Reading a family object, such as Gamma("log"). The engine compiles its own links and variance functions, so the
# object's names choose among those, and its functions must then agree with them.

# The families of stats that may be named by a string, as in glm(), besides those of R/family.R.
glm_family_names <- c("Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson")

# The settings that family_of() takes.
read_family_object <- function(object) {
  is_named <- rlang::is_string(object$family) && rlang::is_string(object$link)
  found <- if (is_named && !inherits(object, "extended.family")) {
    tryCatch(suppressWarnings(identify_family(object)), error = function(error) NULL)
  }
  label <- if (is_named) sprintf("%s(\"%s\")", object$family, object$link) else describe(object)
  if (is.null(found)) {
    abort(
      "argument", paste(
        "`family` must be one of stats with one of its links, a negative binomial with a fixed theta,",
        "or a Tweedie with a fixed power, not %s."
      ),
      label
    )
  }
  parts <- found$link_variance
  if (!behaves_as(object, parts) || !has_usual_dispersion(object, found$family)) {
    abort("argument", "`family` is named %s, but its link, variance, deviance or dispersion is another.", label)
  }
  model <- paste(link_label(parts$link, parts$power), parts$variance, parts$parameter)
  if (model == "identity power 0") {
    list(family = "gaussian")
  } else if (found$family %in% known_dispersions && !is.null(canonical_engine(parts))) {
    found["family"]
  } else {
    found
  }
}

# An object states a parameter to only a few digits, so it is read from the object's function, to so many.
parameter_digits <- 12L

identify_family <- function(object) {
  exponent <- function(power) signif(log2(power(2)), parameter_digits)
  link <- object$link
  link <- if (link %in% c("log", probability_links)) {
    list(link = link)
  } else if (link == "mu^0") {
    list(link = "log")
  } else {
    list(link = "power", power = if (startsWith(link, "mu^")) exponent(object$linkfun) else named_powers[[link]])
  }
  name <- sub("[(].*", "", object$family)
  powers <- c(gaussian = 0, poisson = 1, quasipoisson = 1, Gamma = 2, inverse.gaussian = 3)
  quasi_powers <- c(constant = 0, mu = 1, `mu^2` = 2, `mu^3` = 3)
  is_binomial <- name %in% c("binomial", "quasibinomial") || (name == "quasi" && identical(object$varfun, "mu(1-mu)"))
  variance <- if (is_binomial) {
    list(variance = "binomial")
  } else if (name == "Negative Binomial") {
    large <- 2^100
    list(variance = "negative.binomial", parameter = large^2 / (object$variance(large) - large))
  } else {
    power <- switch(name, quasi = quasi_powers[[object$varfun]], Tweedie = exponent(object$variance), powers[[name]])
    list(variance = "power", parameter = power)
  }
  numbers <- c(link$power, variance$parameter)
  if (all(is.finite(numbers)) && !isTRUE(link$power == 0) && !isTRUE(variance$parameter < 0)) {
    list(family = if (name == "Negative Binomial") "negative.binomial" else name, link_variance = c(link, variance))
  }
}

# Loose enough for the cancellation in other packages' deviances.
probe_tolerance <- 1e-6

behaves_as <- function(object, parts) {
  link <- link_of(parts$link, parts$power)
  variance <- variance_of(parts$variance, parts$parameter)
  is_probability <- parts$variance == "binomial" || parts$link %in% probability_links
  mean <- if (is_probability) c(1e-4, 0.05, 0.3, 0.8, 0.9999) else c(1e-4, 0.3, 7, 50, 1e4)
  y <- if (parts$variance == "binomial") c(1, 0, 0.5, 1, 0) else c(1, 2, 1, 300, 40)
  eta <- link$of_mean(mean)
  agrees <- function(theirs, ours) length(theirs) == length(ours) && all(abs(theirs / ours - 1) <= probe_tolerance)
  weights <- rep(2, length(y))
  isTRUE(tryCatch(
    agrees(object$linkinv(eta), mean) && agrees(object$mu.eta(eta), link$derivative(eta)) &&
      agrees(object$variance(mean), variance$variance(mean)) &&
      agrees(object$dev.resids(y, mean, weights), variance$dev.resids(y, mean, weights)),
    error = function(error) FALSE
  ))
}

# From R 4.3, glm() takes a fixed dispersion from the object.
has_usual_dispersion <- function(object, name) {
  usual <- if (name %in% known_dispersions) 1 else NA_real_
  identical(as.double(object$dispersion %||% usual), usual)
}
