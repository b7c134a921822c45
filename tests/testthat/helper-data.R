cars_x <- as.matrix(mtcars[c("wt", "hp", "disp")])
cars_y <- mtcars$mpg
cars_folds <- rep(1:4, 8)
cars_weights <- rep(1:4, each = 8)
cars_at_5 <- c(34.5704061, -2.62592932, -0.0249361058, -0.0102881228)

wide_noise <- withr::with_seed(1, list(x = matrix(rnorm(20 * 200), 20), y = rnorm(20)))
tecator_train <- withr::with_seed(777, sample(1:215, size = 0.7 * 215))

# Columns whose singular values fall evenly, in their logarithm, by the factor `condition`.
simulate <- function(n, p, condition = 1, noise = 1, seed = 1) {
  withr::with_seed(seed, {
    x <- matrix(rnorm(n * p), n)
    if (condition > 1) {
      parts <- svd(x)
      x <- parts$u %*% (sqrt(n) * condition^-seq(0, 1, length.out = min(n, p)) * t(parts$v))
    }
    list(x = x, y = drop(x %*% rnorm(p)) + noise * rnorm(n) + 3)
  })
}

routes <- c("automatic", "factor", "eigen", "orthogonal", "projection")
