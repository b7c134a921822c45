for (package in c("parsnip", "recipes", "rsample", "tune", "workflows")) skip_if_not_installed(package)

test_that("the penalty is glmnet's, and is honoured exactly", {
  spec <- parsnip::linear_reg(penalty = 0.926879618, engine = "exactridge")
  expect_digits(coef(parsnip::fit(spec, mpg ~ wt + hp + disp, mtcars)$fit), cars_at_5)
  sparse <- Matrix::Matrix(cars_x, sparse = TRUE)
  model <- parsnip::fit_xy(spec, sparse, cars_y, case_weights = parsnip::importance_weights(cars_weights))
  expected <- ridge_fit(cars_x, cars_y, weights = cars_weights, alpha = 0)
  expect_false(is.null(model$fit$data$x$sparse))
  expect_close(predict(model, sparse)$.pred, predict(expected, cars_x, s = 0.926879618))
  expect_close(
    parsnip::multi_predict(model, sparse, penalty = 2:1)$.pred[[3L]]$.pred, predict(expected, cars_x, s = 1:2)[3L, ]
  )
})

test_that("the mixture is tuned with the penalty", {
  withr::local_seed(1)
  spec <- parsnip::linear_reg(penalty = tune::tune(), mixture = tune::tune(), engine = "exactridge")
  resamples <- rsample::vfold_cv(mtcars, 4L)
  grid <- expand.grid(penalty = c(0.1, 2), mixture = c(0, 0.5, 1))
  metrics <- tune::collect_metrics(tune::tune_grid(spec, mpg ~ wt + hp + disp, resamples, grid = grid))
  folds <- integer(32L)
  for (k in 1:4) folds[rsample::complement(resamples$splits[[k]])] <- k
  rmse <- function(penalty, mixture) {
    cv <- cv_ridge(cars_x, cars_y, lambda = penalty, alpha = mixture, foldid = folds, keep = TRUE)
    mean(sqrt(rowsum((cars_y - cv$fit.preval)^2, folds) / 8))
  }
  with(metrics[metrics$.metric == "rmse", ], expect_close(mean, mapply(rmse, penalty, mixture)))
})

test_that("classes and probabilities follow parsnip's conventions", {
  two <- droplevels(iris[51:150, ])
  for (case in list(list(parsnip::logistic_reg, two, "binomial"), list(parsnip::multinom_reg, iris, "multinomial"))) {
    data <- case[[2L]]
    model <- parsnip::fit(case[[1L]](penalty = 0.01, engine = "exactridge"), Species ~ ., data)
    expected <- ridge_fit(Species ~ ., data, case[[3L]], 0.01, alpha = 0)
    expect_identical(predict(model, data)$.pred_class, unname(predict(expected, data, type = "class")))
    probabilities <- predict(model, data, type = "prob")
    expect_named(probabilities, paste0(".pred_", levels(data$Species)))
    expect_close(probabilities$.pred_virginica, utils::tail(as.vector(fitted(expected)), nrow(data)))
    several <- parsnip::multi_predict(model, data, type = "prob", penalty = c(0.01, 1))$.pred[[7L]]
    expect_close(unlist(several[1L, -1L]), unlist(probabilities[7L, ]), 1e-6)
  }
})

test_that("a workflow with a recipe is tuned with one fit for each resample", {
  withr::local_seed(1)
  recipe <- recipes::step_log(recipes::recipe(mpg ~ wt + hp + disp, mtcars), "hp")
  workflow <- workflows::workflow(recipe, parsnip::linear_reg(penalty = tune::tune(), engine = "exactridge"))
  resamples <- rsample::vfold_cv(mtcars, 4L)
  fits <- 0L
  suppressMessages(trace("ridge_fit", function() fits <<- fits + 1L, print = FALSE, where = asNamespace("exactridge")))
  tuned <- tune::tune_grid(workflow, resamples, grid = data.frame(penalty = c(0.01, 0.3, 5)))
  suppressMessages(untrace("ridge_fit", where = asNamespace("exactridge")))
  expect_identical(fits, 4L)
  folds <- integer(32L)
  for (k in 1:4) folds[rsample::complement(resamples$splits[[k]])] <- k
  cv <- suppressWarnings(
    cv_ridge(mpg ~ wt + log(hp) + disp, mtcars, lambda = c(0.01, 0.3, 5), alpha = 0, foldid = folds, keep = TRUE)
  )
  metrics <- tune::collect_metrics(tuned)
  expect_close(
    metrics$mean[metrics$.metric == "rmse"], rev(colMeans(sqrt(rowsum((cars_y - cv$fit.preval)^2, folds) / 8)))
  )
})

test_that("a model or a workflow is tidied at the penalty asked for", {
  spec <- parsnip::linear_reg(penalty = 100, engine = "exactridge")
  formula <- mpg ~ wt + hp + disp
  for (model in list(parsnip::fit(spec, formula, mtcars), parsnip::fit(workflows::workflow(formula, spec), mtcars))) {
    expect_digits(tidy(model, penalty = 0.926879618)$estimate, cars_at_5)
    expect_identical(unique(tidy(model)$lambda), 100)
    expect_refused(tidy(model, nonsense = 1), "`nonsense`")
    expect_identical(glance(model)$lambda, 100)
  }
})

test_that("an offset that parsnip would discard is refused", {
  spec <- parsnip::linear_reg(penalty = 0, engine = "exactridge")
  formula <- mpg ~ wt + hp + offset(qsec)
  expect_refused(parsnip::fit(spec, formula, mtcars), "offset", "unavailable")
  workflow <- workflows::add_model(workflows::workflow(mpg ~ .), spec, formula = formula)
  expect_refused(parsnip::fit(workflow, mtcars), "offset", "unavailable")
  expect_close(coef(parsnip::fit_xy(spec, cars_x, cars_y)$fit), coef(lm(cars_y ~ cars_x)))
})

test_that("several responses get a column each at several penalties", {
  formula <- cbind(mpg, hp) ~ wt + disp
  model <- parsnip::fit(parsnip::linear_reg(penalty = 1, engine = "exactridge"), formula, mtcars)
  found <- parsnip::multi_predict(model, mtcars[1:2, ], penalty = c(0.1, 1))$.pred[[2L]]
  expect_named(found, c("penalty", names(predict(model, mtcars))))
  expected <- predict(ridge_fit(formula, mtcars, alpha = 0), mtcars, s = c(0.1, 1))
  expect_close(cbind(found$.pred_mpg, found$.pred_hp), t(expected[2L, , ]))
  expect_refused(parsnip::multi_predict(model, mtcars, lambda = 1), "`lambda` is not an argument")
})

test_that("predict() takes a penalty, and its intervals are those of parsnip's lm and glm", {
  skip_if_not_installed("parsnip")
  fitted <- \(spec, formula = mpg ~ wt + hp, data = mtcars) parsnip::fit(spec, formula, data)
  model <- fitted(parsnip::linear_reg(penalty = 5, engine = "exactridge"))
  for (type in c("numeric", "conf_int", "pred_int")) {
    expect_equal(
      predict(model, mtcars, type, penalty = 0, level = 0.9),
      predict(fitted(parsnip::linear_reg()), mtcars, type, level = 0.9)
    )
  }
  cars <- transform(mtcars, vs = factor(vs))
  reference <- parsnip::set_engine(parsnip::logistic_reg(), "glm", control = glm.control(epsilon = 1e-14))
  model <- fitted(parsnip::logistic_reg(penalty = 0, engine = "exactridge"), vs ~ wt, cars)
  link <- predict(fitted(reference, vs ~ wt, cars)$fit, se.fit = TRUE)
  expect_close(predict(model, cars, "conf_int")$.pred_upper_1, plogis(link$fit + qnorm(0.975) * link$se.fit), 1e-6)
  expect_error(predict(model, cars, penalty = 1:2), "one penalty", class = "exactridge_error_argument")
})

test_that("the Poisson and Cox engines are glm and coxph without a penalty", {
  skip_if_not_installed("parsnip")
  model <- parsnip::fit(parsnip::poisson_reg(penalty = 0, engine = "exactridge"), carb ~ wt + hp, mtcars)
  expect_close(predict(model, mtcars)$.pred, fitted(glm(carb ~ wt + hp, poisson, mtcars)), 1e-6)
  expect_close(parsnip::multi_predict(model, mtcars[1L, ], penalty = 0:1)$.pred[[1L]]$.pred[1L], fitted(model$fit)[1L])

  lung <- survival::lung
  spec <- parsnip::proportional_hazards(penalty = 0, engine = "exactridge")
  model <- parsnip::fit(spec, survival::Surv(time, status) ~ age + sex, lung)
  reference <- survival::coxph(survival::Surv(time, status) ~ age + sex, lung)
  links <- predict(reference, reference = "zero")
  expect_close(predict(model, lung, "linear_pred")$.pred_linear_pred, -links, 1e-6)
  expect_close(predict(model, lung, "linear_pred", increasing = FALSE)$.pred_linear_pred, links, 1e-6)
  expected <- summary(survival::survfit(reference, lung[2L, ]), times = c(100, 300))$surv
  expect_close(
    predict(model, lung[1:2, ], "survival", eval_time = c(100, 300))$.pred[[2L]]$.pred_survival, expected, 1e-6
  )
  curves <- parsnip::multi_predict(model, lung[1:2, ], "survival", penalty = 0:1, eval_time = c(100, 300))$.pred[[2L]]
  expect_close(curves$.pred_survival[curves$penalty == 0], expected, 1e-6)
  strata <- survival::strata
  expect_error(parsnip::fit(spec, survival::Surv(time, status) ~ age + strata(sex), lung), "strata")
})

test_that("the default range of the penalty reaches past 1", {
  skip_if_not_installed("tune")
  spec <- parsnip::linear_reg(penalty = tune::tune(), engine = "exactridge")
  expect_identical(parsnip::extract_parameter_dials(spec, "penalty")$range, list(lower = -6, upper = 3))
})
