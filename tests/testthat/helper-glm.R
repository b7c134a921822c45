# Each link and variance function at least once. `mean` is the typical mean, which the slopes vary by about a fifth.
glm_cases <- function() {
  gamma <- function(mean) rgamma(length(mean), 4, scale = mean / 4)
  counts <- function(mean) rpois(length(mean), mean)
  binary <- function(mean) rbinom(length(mean), 1L, mean)
  claims <- function(mean) rgamma(length(mean), rpois(length(mean), 1.5), scale = mean / 1.5)
  case <- function(family, draw, mean) list(family = family, draw = draw, mean = mean)
  list(
    case(Gamma("log"), gamma, 3000), case(Gamma(), gamma, 3000), case(Gamma("identity"), gamma, 1e-4),
    case(inverse.gaussian(), gamma, 20), case(inverse.gaussian("log"), gamma, 0.2),
    case(gaussian("log"), \(mean) mean + rnorm(length(mean), sd = 300), 500), case(gaussian("inverse"), gamma, 5),
    case(binomial("probit"), binary, 0.3), case(binomial("cauchit"), binary, 0.6),
    case(binomial("cloglog"), binary, 0.4), case(binomial("log"), binary, 0.2), case(quasibinomial(), binary, 0.3),
    case(quasibinomial(make.link("identity")), binary, 0.4),
    case(poisson("sqrt"), counts, 6), case(poisson("identity"), counts, 9), case(quasipoisson(), counts, 2),
    case(quasi(power(1 / 3), "mu^2"), gamma, 10), case(quasi("logit", "mu"), gamma, 0.3),
    case(MASS::negative.binomial(1.7), \(mean) rnbinom(length(mean), 1.7, mu = mean), 4),
    case(MASS::negative.binomial(1e6, "sqrt"), counts, 8),
    case(statmod::tweedie(1.5, 0), claims, 800), case(mgcv::Tweedie(1.3), claims, 0.5)
  )
}

simulate_glm <- function(case, n, p, seed = 1) {
  withr::local_seed(seed)
  x <- matrix(runif(n * p), n) * rep(10^(seq_len(p) %% 3L), each = n)
  scores <- drop(scale(scale(x) %*% rnorm(p)))
  means <- case$mean * exp(0.15 * pmin(pmax(scores, -2.5), 2.5))
  list(x = x, y = case$draw(means), weights = rep_len(c(1, 2, 1, 3, 0), n))
}

# Fisher scoring with the family object's own functions, until it no longer moves. It starts from `coefficients`, and
# leaves them in place only if they are the optimum.
oracle_glm <- function(coefficients, family, x, y, lambda, weights = rep(1, nrow(x)), offset = 0) {
  used <- weights > 0
  own <- oracle_scales(x, weights, TRUE, TRUE)
  centres <- colSums(x * weights) / sum(weights)
  z <- cbind(1, scale(x, centres, own$scale))[used, , drop = FALSE]
  theta <- c(coefficients[1L] + sum(centres * coefficients[-1L]), coefficients[-1L] * own$scale)
  penalty <- c(0, rep(lambda, ncol(x)))
  for (iteration in 1:500) {
    eta <- drop(z %*% theta) + rep_len(offset, nrow(x))[used]
    mean <- family$linkinv(eta)
    ratio <- weights[used] * family$mu.eta(eta) / family$variance(mean)
    information <- crossprod(z, ratio * family$mu.eta(eta) * z) + diag(penalty)
    step <- drop(solve(information, crossprod(z, ratio * (y[used] - mean)) - penalty * theta, tol = 0))
    theta <- theta + step / 2
    if (sum(step[-1L]^2) <= 1e-22 * sum(theta[-1L]^2)) break
  }
  slopes <- theta[-1L] / own$scale
  unname(c(theta[1L] - sum(centres * slopes), slopes))
}

# glm() itself, converged from the given start.
converged_glm <- function(formula, family, data, start, ...) {
  arguments <- list(formula, family, data, ..., control = list(epsilon = 1e-15, maxit = 200))
  for (round in 1:3) {
    fit <- suppressWarnings(do.call(glm, c(arguments, list(start = start))))
    start <- coef(fit)
  }
  fit
}

# Any link and variance, with strong signals, heavy tails, outlying rows and few rows.
random_glm <- function(seed) {
  withr::local_seed(seed)
  case <- sample(glm_cases(), 1L)[[1L]]
  n <- sample(c(25L, 60L, 300L), 1L)
  p <- sample(c(1L, 4L, 12L, 40L), 1L)
  x <- matrix(if (runif(1L) < 0.3) rt(n * p, 3) else rnorm(n * p), n) + sample(c(0, 2), 1L) * rnorm(n)
  x <- x * rep(10^runif(p, -2, 2), each = n)
  scores <- sample(c(0, 0.3, 1), 1L) * drop(scale(scale(x) %*% rnorm(p)))
  means <- case$mean * exp(pmin(scores, 3))
  if (!case$family$validmu(2)) means <- plogis(qlogis(case$mean) + scores)
  if (case$family$link == "logit") means <- pmin(means, 0.9)
  y <- case$draw(means)
  if (case$family$family %in% c("Gamma", "inverse.gaussian") && runif(1L) < 0.4) y <- y * rgamma(n, 0.4) + 1e-12
  weights <- if (runif(1L) < 0.3) rexp(n) else rep(1, n)
  list(family = case$family, x = x, y = y, weights = weights, alpha = sample(0:2, 1L) %/% 2L)
}

# The default search must end without an error. The slopes, where no mean is on an edge, must be the optimum: the
# result is their error, over the tolerance.
glm_errors <- function(seed) {
  case <- random_glm(seed)
  if (length(unique(case$y)) == 1L || mean(case$y * case$weights) <= 0) {
    return(0)
  }
  cv <- suppressWarnings(withr::with_seed(seed, cv_ridge(
    case$x, case$y, case$family, weights = case$weights, nfolds = 4, alpha = case$alpha, lambda.scale = "textbook"
  )))
  stopifnot(is.finite(cv$cvm))
  distance <- function(lambda) {
    found <- coef(cv, s = lambda)
    z <- cbind(1, scale(case$x, TRUE, scales <- oracle_scales(case$x, case$weights, TRUE, TRUE)$scale))
    eta <- predict(cv, case$x, s = lambda)
    size <- abs(case$family$linkfun(weighted.mean(case$y, case$weights)))
    if (min(abs(eta), abs(eta - 1)) < 1e-6 * size || !case$family$validmu(case$family$linkinv(eta))) {
      return(0)
    }
    # One Newton step on the slopes that are not zero, with the second derivatives by differences.
    pull <- function(eta) {
      mean <- case$family$linkinv(eta)
      case$weights * (mean - case$y) * case$family$mu.eta(eta) / case$family$variance(mean)
    }
    steps <- 1e-5 * pmin(abs(eta) + 1e-3 * !case$family$valideta(0), 1)
    theta <- c(0, found[-1L] * scales)
    free <- c(TRUE, theta[-1L] != 0)
    gradient <- crossprod(z, pull(eta)) + lambda * if (case$alpha == 1) sign(theta) else theta
    hessian <- crossprod(z, (pull(eta + steps) - pull(eta - steps)) / (2 * steps) * z)
    diag(hessian)[-1L] <- diag(hessian)[-1L] + lambda * (1 - case$alpha)
    step <- if (sum(free) > 1L) solve(hessian[free, free], gradient[free], tol = 0)[-1L]
    if (is.null(step)) 0 else sqrt(sum(step^2) / sum(theta^2))
  }
  max(vapply(c(cv$lambda.min, cv$lambda[c(10L, 50L)]), distance, 0)) / 1e-6
}
