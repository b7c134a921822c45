# Oracles for the elastic net, on the textbook scale. A `case` has `x`, `y`, `family` and `settings`.

# Each slope's two penalties and its bounds, for columns that are centred and have unit variance.
net_terms <- function(case, lambda) {
  settings <- utils::modifyList(
    list(intercept = TRUE, standardize = TRUE, penalty.factor = 1, lower.limits = -Inf, upper.limits = Inf),
    Filter(Negate(is.null), case$settings)
  )
  weights <- settings$weights %||% rep(1, nrow(case$x))
  is_centred <- settings$intercept || case$family == "cox"
  own <- oracle_scales(case$x, weights, is_centred, TRUE)
  varies <- apply(case$x[weights > 0, , drop = FALSE], 2L, function(v) any(v != is_centred * v[1L]))
  scale <- ifelse(varies, own$scale, 1)
  unit <- if (settings$standardize) 1 else 1 / scale
  is_fixed <- !varies | is.infinite(settings$penalty.factor)
  factors <- ifelse(is_fixed, 0, settings$penalty.factor)
  lower <- settings$lower.limits * scale
  upper <- settings$upper.limits * scale
  least <- pmin(pmax(0, lower), upper)
  list(
    z = sweep(sweep(case$x, 2L, own$centre), 2L, scale, "/"), centre = own$centre, scale = scale, weights = weights,
    has_intercept = settings$intercept && case$family != "cox", offset = settings$offset %||% 0,
    l1 = lambda * settings$alpha * factors * unit, l2 = lambda * (1 - settings$alpha) * factors * unit^2,
    lower = ifelse(is_fixed, least, lower), upper = ifelse(is_fixed, least, upper)
  )
}

# The gaussian optimum, from every choice of a sign or a fixed value for each slope.
oracle_by_enumeration <- function(case, lambda) {
  terms <- net_terms(case, lambda)
  y <- case$y - terms$offset
  level <- terms$has_intercept * weighted.mean(y, terms$weights)
  gram <- crossprod(terms$z, terms$weights * terms$z) + diag(terms$l2, ncol(terms$z))
  right <- drop(crossprod(terms$z, terms$weights * (y - level)))
  solve_state <- function(state) {
    signs <- c(-1, 1, 0, 0, 0)[state]
    b <- cbind(0, 0, 0, terms$lower, terms$upper)[cbind(seq_along(state), state)]
    free <- signs != 0
    rest <- right - terms$l1 * signs - gram %*% b
    if (any(free) && all(is.finite(b))) b[free] <- solve(gram[free, free], rest[free])
    is_feasible <- all(is.finite(b) & b >= terms$lower & b <= terms$upper)
    c(if (is_feasible) sum(b * (gram %*% b / 2 - right) + terms$l1 * abs(b)) else Inf, b)
  }
  found <- apply(as.matrix(expand.grid(rep(list(1:5), ncol(gram)))), 1L, solve_state)
  slopes <- found[-1L, which.min(found[1L, ])] / terms$scale
  c(level - sum(slopes * terms$centre), slopes)
}

# How far coefficients are from optimal: the relative size of an exact Newton step on the free ones, and of the step
# that any other would take alone.
distance_to_optimum <- function(coefficients, case, lambda) {
  terms <- net_terms(case, lambda)
  coefficients <- if (case$family == "cox") rbind(0, as.matrix(coefficients)) else as.matrix(coefficients)
  slopes <- coefficients[-1L, , drop = FALSE]
  theta <- rbind(terms$has_intercept * (coefficients[1L, ] + terms$centre %*% slopes), slopes * terms$scale)
  design <- cbind(1, terms$z)
  outputs <- ncol(theta)
  eta <- design %*% theta + terms$offset
  is_linear <- case$family %in% c("gaussian", "mgaussian")
  if (is_linear) {
    gradient <- crossprod(design, terms$weights * (eta - case$y))
    hessian <- diag(outputs) %x% crossprod(design, terms$weights * design)
  } else {
    at <- oracle_derivatives(case$family, case$y, as.vector(eta), terms$weights, case$settings$ties %||% "efron")
    gradient <- crossprod(design, matrix(at$gradient, ncol = outputs))
    hessian <- crossprod(diag(outputs) %x% design, at$hessian %*% (diag(outputs) %x% design))
  }
  l1 <- c(0, terms$l1)
  l2 <- c(0, terms$l2)
  lower <- c(if (terms$has_intercept) -Inf else 0, terms$lower)
  upper <- c(if (terms$has_intercept) Inf else 0, terms$upper)
  if (any(theta < lower | theta > upper)) {
    return(Inf)
  }
  is_grouped <- case$family == "mgaussian" || identical(case$settings$type.multinomial, "grouped")
  norms <- if (is_grouped) matrix(sqrt(rowSums(theta^2)), nrow(theta), outputs) else abs(theta)
  directions <- ifelse(norms > 0, theta / norms, 0)
  descent <- -(gradient + l2 * theta + l1 * directions)
  descent[(theta == lower & descent < 0) | (theta == upper & descent > 0)] <- 0
  is_free <- (norms > 0 | l1 == 0) & theta > lower & theta < upper
  pulls <- if (is_grouped) matrix(sqrt(rowSums(descent^2)), nrow(theta), outputs) else abs(descent)
  diag(hessian) <- diag(hessian) + l2
  excess <- ifelse(norms > 0, abs(descent), pmax(pulls - l1, 0)) / pmax(diag(hessian), 1e-300)
  if (is_grouped) {
    is_same_group <- outer(c(row(theta)), c(row(theta)), `==`)
    across <- diag(length(theta)) - tcrossprod(c(directions))
    hessian <- hessian + is_same_group * c(ifelse(norms > 0, l1 / norms, 0)) * across
  }
  step <- 0 * theta
  if (any(is_free)) {
    sizes <- sqrt(pmax(diag(hessian)[is_free], 1e-300))
    inverse <- MASS::ginv(hessian[is_free, is_free] / tcrossprod(sizes), 1e-13)
    step[is_free] <- inverse %*% (descent[is_free] / sizes) / sizes
  }
  least <- if (is_linear) 1e-4 * sqrt(weighted.mean(rowSums(as.matrix(case$y)^2), terms$weights)) else 1e-2
  sqrt(sum(step[-1L, ]^2, excess[!is_free]^2)) / max(sqrt(sum(theta[-1L, ]^2)), least)
}

net_families <- c("gaussian", "mgaussian", "binomial", "poisson", "multinomial", "cox")

# One random problem for each seed: any family, storage, shape and `alpha`, with collinear, duplicated, constant and
# unevenly scaled columns, and with bounds that may exclude zero.
random_net <- function(seed, largest = 30L) {
  withr::local_seed(seed)
  pick <- function(...) list(...)[[sample.int(...length(), 1L)]]
  family <- net_families[seed %% 6L + 1L]
  n <- sample(largest:(2L * largest), 1L)
  p <- pick(1L, 4L, largest %/% 3L, largest, 3L * largest, 5L * largest)
  condition <- pick(1, 1, 30, 1e3)
  is_linear <- family %in% c("gaussian", "mgaussian")
  case <- if (is_linear) {
    simulate(n, p, condition, pick(1, 1e-2), seed)
  } else {
    simulate_family(family, n, p, pick(0.5, 3), seed, condition)
  }
  if (family == "mgaussian") case$y <- cbind(case$y, case$x[, 1L] + rnorm(n), rnorm(n))
  if (p > 2L) case$x[, 2L] <- pick(case$x[, 2L], case$x[, 2L], case$x[, 1L], 0.1)
  case$is_sparse <- pick(TRUE, FALSE, FALSE)
  if (case$is_sparse) case$x[-(1:6), ] <- case$x[-(1:6), ] * (runif((n - 6L) * p) < 0.5)
  scales <- 10^pick(numeric(p), runif(p, -1, 1), runif(p, -4, 4))
  case$x <- case$x * rep(scales, each = n)
  limits <- pick(
    NULL, NULL, NULL, list(0, Inf), list(-runif(p) / scales, runif(p) / scales),
    list(c(0.05 / scales[1L], rep(-Inf, p - 1L)), Inf)
  )
  case$family <- family
  case$settings <- list(
    alpha = if (is.null(limits)) pick(1, 1, 0.5, 0.05) else pick(1, 0.5, 0), lambda.scale = "textbook",
    lower.limits = limits[[1L]] %||% -Inf, upper.limits = limits[[2L]] %||% Inf,
    weights = pick(rep(1, n), runif(n, 0.3, 3), replace(rep(2, n), n - 0:1, 0)),
    offset = pick(NULL, if (family %in% c("gaussian", "binomial", "poisson", "cox")) runif(n)),
    intercept = pick(TRUE, TRUE, FALSE), standardize = pick(TRUE, TRUE, FALSE),
    penalty.factor = pick(rep(1, p), runif(p, 0.1, 10), replace(rep(1, p), p, if (p > 2L) pick(0, Inf) else 1))
  )
  if (family == "multinomial") case$settings$type.multinomial <- pick("ungrouped", "grouped")
  case$foldid <- c(rep(1:3, each = 3L), sample(rep_len(1:3, n - 9L)))
  case
}

# What the path, a penalty off it and the held-out predictions got wrong, as shares of what each is allowed.
net_errors <- function(seed, largest = 30L) {
  case <- random_net(seed, largest)
  allowed <- if (case$family %in% c("gaussian", "mgaussian")) 1e-8 else 1e-6
  errors <- function(route) {
    withr::local_options(exactridge.route = route)
    cv <- fit_case(cv_ridge, case, foldid = case$foldid, keep = TRUE)
    at <- function(s) distance_to_optimum(coef(cv, s = s), case, s)
    positions <- unique(pmin(c(1L, 2L, 20L, 50L, 80L, 100L), length(cv$lambda)))
    k <- positions[length(positions) %/% 2L + 1L]
    training <- case
    training$settings$weights <- case$settings$weights * (case$foldid != 1L)
    refit <- as.matrix(predict(fit_case(ridge_fit, training, lambda = cv$lambda[k])))
    gaps <- matrix(cv$fit.preval, length(refit))[, k] - refit
    # Only the differences between the classes' links are sure to be unique.
    if (case$family == "multinomial") gaps <- gaps - rowMeans(gaps)
    c(
      path = max(vapply(cv$lambda[positions], at, 0)), off = at(0.987 * cv$lambda[k]),
      # Predictions from two fits, each of which may be off by that much.
      held = sqrt(mean(gaps[case$foldid == 1L, ]^2)) / max(sqrt(mean(refit^2)), 1e-2) / 10
    ) / allowed
  }
  vapply(if (allowed < 1e-6) c("automatic", "factor", "iterative") else "automatic", errors, numeric(3L))
}
