# The code of the Tecator report, shared by its English and Spanish versions. Each version defines
# `words`, the text that goes on its tables and figures.

## ---- data
library(exactridge)
library(ggplot2)

set.seed(777)
rows <- sample(1:215, size = 0.7 * 215)
train <- tecator[rows, ]
test <- tecator[-rows, ]
eight <- c("V11", "V22", "V33", "V44", "V87", "V12", "V17", "V35")
test_rmse <- function(model, ...) sqrt(mean((test$fat - predict(model, test, ...))^2))

## ---- correlations
collinearity <- ridge_collinearity(train[eight])
autoplot(collinearity) + labs(fill = words$correlation)
collinearity

## ---- least-squares
least_squares <- ridge_fit(fat ~ ., train[c(eight, "fat")], lambda = 0)
summary(least_squares)

## ---- least-squares-bars
autoplot(least_squares, ylab = words$coefficient) +
  labs(subtitle = NULL, caption = words$confidence) +
  guides(fill = "none")

## ---- likelihood
deviance(least_squares) / nobs(least_squares)
logLik(least_squares)

## ---- moments
raw <- ridge_fit(fat ~ ., train[c(eight, "fat")], standardize = FALSE)
moments <- ridge_moments(raw, s = 1e-5)

## ---- simulation
x <- as.matrix(train[eight])
truth <- fitted(least_squares)
set.seed(1)
draws <- replicate(2000, {
  y <- truth + rnorm(nrow(x), sd = sigma(least_squares))
  coef(ridge_fit(x, y, lambda = 1e-5, standardize = FALSE))[-1]
})
knitr::kable(
  cbind(
    coef(least_squares)[-1], moments$mean, rowMeans(draws),
    sqrt(diag(moments$variance)), apply(draws, 1, sd)
  ),
  col.names = words$moments, digits = 1
)

## ---- risk
risk <- autoplot(raw, type = "risk", xlab = words$lambda, ylab = words$risk)
levels(risk$data$part) <- words$parts
risk + labs(caption = NULL)

## ---- path
path <- ridge_fit(fat ~ ., train)
autoplot(path, xlab = words$lambda, ylab = words$standardised) + labs(caption = NULL)

## ---- path-by-hand
matplot(
  log(path$lambda), t(path$beta), type = "l", lty = 1, col = "grey40",
  xlab = expression(log(lambda)), ylab = words$coefficient
)

## ---- leave-one-out
loo <- cv_ridge(fat ~ ., train, method = "loo")
loo

## ---- ten-fold
x <- as.matrix(train[1:100])
set.seed(123)
ported <- cv_ridge(
  x = x, y = train$fat, alpha = 0, nfolds = 10, type.measure = "mse", standardize = TRUE
)
set.seed(123)
cv <- cv_ridge(fat ~ ., train)
degrees <- guides(x.sec = guide_axis(title = words$df, check.overlap = TRUE))
autoplot(cv, xlab = words$lambda, ylab = words$mse) + degrees

## ---- ridge-curve
autoplot(cv, type = "coef", xlab = words$channel, ylab = words$coefficient) +
  labs(subtitle = NULL, caption = words$posterior)

## ---- nested
nested <- ridge_assess(cv)
tested <- ridge_assess(cv, test)
estimates <- cbind(nested$measures[c("estimate", "std.error")], tested$measures[c("estimate", "std.error")])
knitr::kable(cbind(words$measures, estimates), col.names = words$assessed, digits = 3)
autoplot(nested) + labs(x = words$predicted, y = words$observed, subtitle = NULL)

## ---- results
set.seed(123)
few <- cv_ridge(fat ~ ., train[c(eight, "fat")])
models <- list(cv, ported, loo, few)
results <- data.frame(
  c(words$models, words$least_squares),
  c(sprintf("%.1e", sapply(models, `[[`, "lambda.min")), "0"),
  c(sprintf("%.3f", sapply(models, function(model) min(model$cvm))), ""),
  sprintf("%.2f", c(sapply(models, test_rmse), test_rmse(path, s = 0)))
)
names(results) <- words$results
knitr::kable(results, align = "lrrr")

## ---- wide
small <- train[1:40, ]
wide <- cv_ridge(fat ~ ., small, method = "loo")
c(ridge = test_rmse(wide), "lambda = 0" = test_rmse(wide, s = 0))
autoplot(wide, xlab = words$lambda, ylab = words$mse) + degrees

## ---- held-out
unlist(glance(wide, s = "lambda.min")[c("loo.rmse", "loo.r.squared", "r.squared")])
