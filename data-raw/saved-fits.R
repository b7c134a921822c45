# Writes the fixture of the current saved format: a fit of every family and storage, with its answers.
# Run it once for each new format version, from the package's root; the fixtures of released versions
# are never written again.
library(exactridge)
source("tests/testthat/helper-saved.R")

cars <- transform(mtcars, cyl = factor(cyl), gears = factor(gear), exposure = qsec / 18, w = rep(1:4, each = 8L))
x <- as.matrix(cars[c("wt", "hp", "disp")])
sparse <- Matrix::sparse.model.matrix(~ cyl + wt + vs, cars)[, -1L]
wide <- withr::with_seed(1, matrix(round(rnorm(32L * 40L), 2L), 32L))
folds <- rep(1:4, 8L)
responses <- list(
  gaussian = cars$mpg, mgaussian = cbind(mpg = cars$mpg, qsec = cars$qsec), binomial = factor(cars$am),
  poisson = cars$carb, multinomial = cars$gears, cox = survival::Surv(round(cars$mpg), cars$vs | cars$am)
)

case <- function(fit, newdata, newoffset = NULL) {
  list(fit = fit, newdata = newdata, newoffset = newoffset, answers = saved_answers(fit, newdata, newoffset))
}
of_family <- function(y, family) {
  list(
    dense = case(cv_ridge(x, y, family, foldid = folds, nlambda = 5, keep = TRUE), x[1:3, ]),
    wide = case(ridge_fit(wide, y, family, c(30, 3)), wide[1:3, ]),
    sparse = case(cv_ridge(sparse, y, family, foldid = folds, nlambda = 5), sparse[1:3, ]),
    without_rows = case(ridge_fit(x, y, family, 2, model = FALSE), x[1:3, ]),
    sparse_without_rows = case(ridge_fit(sparse, y, family, 2, model = FALSE), sparse[1:3, ]),
    lasso = case(cv_ridge(x, y, family, foldid = folds, nlambda = 5, alpha = c(0.5, 1), upper.limits = 2), x[1:3, ]),
    offset = case(
      ridge_fit(x, y, family, c(0.5, 0.05), offset = log(cars$exposure), weights = cars$w, alpha = 0), x[1:3, ], 1:3 / 9
    )
  )
}
chunks <- local({
  position <- 0L
  function(reset) {
    position <<- if (reset) 0L else position + 1L
    if (position %in% 1:4) cars[folds == position, ]
  }
})
incomplete <- transform(cars, wt = replace(wt, 5L, NA))
formulas <- list(
  chunked = cv_ridge(mpg ~ wt + cyl + offset(exposure), chunks, foldid = w, nlambda = 5),
  chunked_lasso = ridge_fit(mpg ~ wt + cyl, chunks, alpha = 1, lower.limits = c(wt = -2), nlambda = 5),
  grouped = ridge_fit(gears ~ wt + hp, cars, "multinomial", 0.1, alpha = 1, type.multinomial = "grouped"),
  chunked_responses = ridge_fit(cbind(mpg, qsec) ~ wt + cyl, chunks, weights = w, nlambda = 5),
  per_response = cv_ridge(cbind(mpg, qsec) ~ wt + hp, cars, foldid = folds, nlambda = 5, per.response = TRUE),
  loo = cv_ridge(mpg ~ poly(hp, 2) + wt + cyl, incomplete, method = "loo", nlambda = 5, na.action = na.exclude),
  gcv = cv_ridge(mpg ~ wt + hp, cars, method = "gcv", nlambda = 5, penalty.factor = c(wt = 0)),
  reml = cv_ridge(mpg ~ 0 + wt + cyl, cars, method = "reml", nlambda = 5, standardize = FALSE),
  sparse_formula = ridge_fit(am ~ cyl * wt, cars, "binomial", 1, sparse = TRUE, contrasts = "full"),
  trials = ridge_fit(cbind(carb, gear) ~ wt + cyl, cars, binomial(), 1),
  offset_term = cv_ridge(carb ~ wt + offset(log(exposure)), cars, "poisson", method = "loo", nlambda = 5),
  strata = ridge_fit(survival::Surv(round(mpg), vs | am) ~ wt + hp + survival::strata(cyl), cars, "cox", 1),
  breslow = ridge_fit(survival::Surv(round(mpg), vs | am) ~ wt + hp, cars, "cox", 1, ties = "breslow")
)
saved <- c(
  unlist(Map(of_family, responses, names(responses)), recursive = FALSE),
  lapply(formulas, case, cars[1:3, ]),
  list(offset_argument = case(ridge_fit(carb ~ wt, cars, "poisson", 1, offset = log(exposure)), cars[1:3, ], 1:3 / 9))
)
saveRDS(saved, sprintf("tests/testthat/fixtures/format-%d-families.rds", saved$strata$fit$format), compress = "xz")
