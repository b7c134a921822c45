# The variance functions of generalised linear models: "binomial"; "power", which is mu^parameter; and
# "negative.binomial", whose parameter is theta. Each has `variance` and `dev.resids`, as a family object does.
variance_of <- function(variance, parameter = NULL) {
  switch(variance,
    binomial = stats::binomial(),
    power = switch(as.character(parameter),
      `0` = stats::gaussian(), `1` = stats::poisson(), `2` = stats::Gamma(), tweedie_variance(parameter)
    ),
    negative.binomial = negative_binomial_variance(parameter)
  )
}

tweedie_variance <- function(power) {
  integral <- function(y, mean) y * mean^(1 - power) / (1 - power) - mean^(2 - power) / (2 - power)
  saturated <- function(y) y^(2 - power) / (1 - power) / (2 - power)
  list(variance = \(mean) mean^power, dev.resids = \(y, mean, weights) 2 * weights * (saturated(y) - integral(y, mean)))
}

negative_binomial_variance <- function(theta) {
  list(
    variance = \(mean) mean + mean^2 / theta,
    dev.resids = function(y, mean, weights) {
      2 * weights * (y * log(ifelse(y > 0, y / mean, 1)) - (y + theta) * log1p((y - mean) / (mean + theta)))
    }
  )
}

# The responses that a variance function allows, as the end of an error message and as a test.
response_rule <- function(variance, parameter = NULL) {
  if (variance == "binomial") {
    list(text = "between 0 and 1", accepts = \(y) y >= 0 & y <= 1)
  } else if (variance == "power" && parameter == 0) {
    list(text = "finite", accepts = is.finite)
  } else if (variance == "power" && parameter >= 2) {
    list(text = "finite and positive", accepts = \(y) y > 0)
  } else {
    list(text = "finite and not negative", accepts = \(y) y >= 0)
  }
}
