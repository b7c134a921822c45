# Writes the fixture of the current saved format. Run it once for each new format version, from the
# package's root; the fixtures of released versions are never written again.
library(exactridge)
x <- as.matrix(mtcars[c("wt", "hp", "disp")])
y <- mtcars$mpg
saved <- list(
  matrix = ridge_fit(x, y, nlambda = 5),
  lean = ridge_fit(x, y, lambda = 1, model = FALSE),
  wide = ridge_fit(x[1:3, ], y[1:3], nlambda = 5),
  formula = cv_ridge(mpg ~ wt + factor(cyl), mtcars, foldid = rep(1:4, 8), nlambda = 5)
)
saveRDS(saved, sprintf("tests/testthat/fixtures/format-%d.rds", saved$matrix$format))
