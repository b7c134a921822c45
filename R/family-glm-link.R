# The links of generalised linear models. A link is named by `link`, and by its `power` if that name is "power".
#
#   of_mean, mean, derivative  the link, its inverse and that one's derivative. Unlike those of stats, none is clamped
#   lazy_mean                  the inverse as a dplyr expression, where databases agree on it
#   range                      function(is_probability): the linear predictors that give a valid mean
link_of <- function(link, power = NULL) {
  switch(link,
    log = new_link(log, exp, exp, lazy_exp, range = \(is_probability) c(-Inf, if (is_probability) 0 else Inf)),
    logit = new_link(stats::qlogis, stats::plogis, stats::dlogis, function(table, link) {
      bquote(1 / (1 + .(lazy_exp(table, call("-", 0, link)))))
    }),
    probit = new_link(stats::qnorm, stats::pnorm, stats::dnorm),
    cauchit = new_link(stats::qcauchy, stats::pcauchy, stats::dcauchy),
    cloglog = new_link(\(mean) log(-log1p(-mean)), \(link) -expm1(-exp(link)), \(link) exp(link - exp(link))),
    power = new_link(
      \(mean) mean^power, \(link) link^(1 / power), \(link) link^(1 / power - 1) / power,
      if (power == 1) \(table, link) link else if (power == -1) \(table, link) bquote(1 / (.(link))),
      range = \(is_probability) if (is_probability) sort(c(0^power, 1)) else c(0, Inf)
    )
  )
}

new_link <- function(of_mean, mean, derivative, lazy_mean = NULL, range = \(is_probability) c(-Inf, Inf)) {
  list(of_mean = of_mean, mean = mean, derivative = derivative, lazy_mean = lazy_mean, range = range)
}

# The links whose mean is a probability.
probability_links <- c("logit", "probit", "cauchit", "cloglog")

named_powers <- c(identity = 1, sqrt = 0.5, inverse = -1, `1/mu^2` = -2)

link_label <- function(link, power) {
  if (link != "power") link else c(names(named_powers)[named_powers == power], sprintf("mu^%.3g", power))[1L]
}
