# Three blocks: a few strong columns, more weak ones, and noise.
three_blocks <- function(family, n, sizes = c(strong = 4L, weak = 10L, noise = 8L), seed = 1) {
  withr::local_seed(seed)
  x <- matrix(rnorm(n * sum(sizes)), n) + rnorm(n) / 2
  link <- function() drop(x %*% (rnorm(sum(sizes)) * rep(c(1, 0.5, 0) / sqrt(sizes), sizes)))
  y <- switch(family,
    gaussian = link() + rnorm(n),
    mgaussian = cbind(a = link(), b = link()) + rnorm(2L * n),
    binomial = rbinom(n, 1L, plogis(2 * link())),
    poisson = rpois(n, exp(link() / 2)),
    multinomial = factor(max.col(cbind(0, link(), link()) * 2 - log(rexp(3L * n)))),
    cox = survival::Surv(rexp(n, exp(link())), rbinom(n, 1L, 0.8)),
    Gamma = rgamma(n, 3, 3 / exp(link() / 2))
  )
  list(x = x * rep(seq_len(sum(sizes)), each = n), y = y, blocks = rep(names(sizes), sizes))
}

differences <- function(count, order = 2L) diff(diag(count), differences = order)

# The minimiser of the weighted squares plus lambda |root (beta - target)|^2, by QR. The intercept comes first.
oracle_structured <- function(x, y, lambda, root, target = 0, weights = rep(1, nrow(x))) {
  centre <- colSums(x * weights) / sum(weights)
  level <- weighted.mean(y, weights)
  augmented <- rbind(sqrt(weights) * sweep(x, 2L, centre), sqrt(lambda) * root)
  right <- c(sqrt(weights) * (y - level), sqrt(lambda) * root %*% rep_len(target, ncol(x)))
  slopes <- qr.coef(qr(augmented, LAPACK = TRUE), right)
  c(level - sum(centre * slopes), slopes)
}

# It prints its working for Cox models.
quiet_gam <- function(formula, family, data, penalties) {
  arguments <- list(
    formula, family, data, weights = data$w, paraPen = lapply(penalties, list), method = "REML",
    control = list(epsilon = 1e-12, newton = list(conv.tol = 1e-8))
  )
  utils::capture.output(fit <- do.call(mgcv::gam, arguments))
  fit
}
