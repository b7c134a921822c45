test_that("every family, penalty and storage equals refitting, on windows and on bootstrap samples", {
  withr::local_seed(1)
  kinds <- list(
    # The first windows use so few rows that a likelihood fits them apart.
    c(windows(c(1L, 31L, 91L), 40L, 12L, gap = 2L), list(list(train = 1:120, test = c(121:150, 130:140)))),
    bootstrap_samples(150L, 3L)
  )
  weights <- rep(c(1, 0, 2.5, 1, 0.5), 30L)
  for (family in every_family) for (p in c(5L, 60L, 200L)) for (alpha in c(0, 0.7)) {
    case <- simulate_any(family, 150L, p)
    is_sparse <- p == 60L && alpha == 0
    x <- if (is_sparse) Matrix::Matrix(case$x, sparse = TRUE) else case$x
    settings <- list(family = family, lambda = c(8, 2), weights = weights, alpha = alpha, lambda.scale = "textbook")
    for (splits in kinds) {
      cv <- do.call(cv_quietly, c(list(x, case$y, splits = splits), settings))
      expected <- do.call(refitted_curve, c(list(case$x, case$y, splits = splits), settings))
      expect_curve(cv, expected, if (family %in% likelihoods) 1e-6 else 1e-8)
    }
  }
})

test_that("a bootstrap sample equals its rows written out, by every route and on glmnet's scale", {
  case <- simulate(60L, 8L, condition = 100)
  splits <- withr::with_seed(2, bootstrap_samples(60L, 4L))
  squares <- function(split) {
    path <- oracle_path(case$x[split$train, ], case$y[split$train], c(1, 1e-5))
    (case$y - cbind(1, case$x) %*% path)[split$test, ]^2
  }
  for (route in c(routes, "iterative")) {
    cv <- withr::with_options(
      list(exactridge.route = route), cv_quietly(case$x, case$y, lambda = c(1, 1e-5), splits = splits)
    )
    expect_close(cv$cvm, colMeans(do.call(rbind, lapply(splits, squares))))
  }
  cv <- cv_quietly(case$x, case$y, lambda = c(1, 0.1), splits = splits, alpha = 0.5)
  expect_curve(cv, refitted_curve(case$x, case$y, "gaussian", cv$lambda, splits, alpha = 0.5))
})

test_that("rsample's splits are read as rsample reads them", {
  skip_if_not_installed("rsample")
  withr::local_seed(3)
  data <- cbind(mtcars, day = as.Date("2020-01-01") + 3L * seq_len(32L))
  sets <- list(
    rsample::vfold_cv(data, 4L, repeats = 2L), rsample::bootstraps(data, 3L), rsample::group_vfold_cv(data, "carb", 3L),
    rsample::sliding_window(data, lookback = 11L, assess_stop = 4L, step = 3L), rsample::mc_cv(data, times = 3L),
    rsample::sliding_period(data, "day", "month", lookback = Inf), rsample::rolling_origin(data, 15L, 5L, skip = 2L)
  )
  for (set in sets) {
    splits <- lapply(set$splits, \(split) list(train = as.integer(split), test = as.integer(split, "assessment")))
    cv <- cv_quietly(mpg ~ wt + hp + disp, data, lambda = c(9, 1), splits = set)
    expect_curve(cv, refitted_curve(cars_x, cars_y, "gaussian", c(9, 1), splits))
    expect_output(print(cv), sprintf("%d given splits (rsample's %s)", nrow(set), class(set)[1L]), fixed = TRUE)
  }
  expect_refused(cv_ridge(mpg ~ wt, data[-1L, ], splits = sets[[1L]]), "are of 32 rows, but the data have 31")
  expect_refused(cv_ridge(mpg ~ wt, data[32:1, ], splits = sets[[1L]]), "in another order")
  expect_refused(
    cv_ridge(mpg ~ wt, data, splits = rsample::bootstraps(data, 2L, apparent = TRUE)), '3 \\("Apparent"\\)'
  )
})

test_that("one split has its standard error between rows", {
  skip_if_not_installed("rsample")
  set <- withr::with_seed(1, rsample::validation_set(rsample::initial_validation_split(tecator)))
  data <- set$splits[[1L]]$data
  cv <- cv_ridge(fat ~ ., data, splits = set, keep = TRUE)
  train <- set$splits[[1L]]$in_id
  x <- as.matrix(data[names(data) != "fat"])
  squares <- (data$fat - cbind(1, x) %*% oracle_ridge(x[train, ], data$fat[train], cv$lambda.min))[-train]^2
  expect_close(c(cv$cvm[cv$index[1L]], cv$cvsd[cv$index[1L]]), c(mean(squares), sd(squares) / sqrt(length(squares))))
  expect_identical(cv$foldid, replace(rep(1L, nrow(data)), train, NA))
  expect_identical(unname(is.na(cv$fit.preval[, 1L])), is.na(cv$foldid))
  ranked <- cv_ridge(am ~ wt, mtcars, "binomial", splits = list(train = 1:20, test = 21:32), type.measure = "auc")
  expect_refused(coef(ranked, s = "lambda.1se"), "one split has no standard error", "unavailable")
})

test_that("the rows are numbered before any is dropped", {
  data <- airquality[c("Ozone", "Solar.R", "Wind", "Temp", "Day")]
  splits <- c(windows(c(1L, 30L, 70L), 60L, 15L), list(list(train = 60:100, test = 5:6)))
  is_kept <- stats::complete.cases(data) & data$Day > 3L
  kept <- lapply(splits[1:3], lapply, \(rows) match(intersect(rows, which(is_kept)), which(is_kept)))
  expected <- refitted_curve(as.matrix(data[is_kept, -1L]), data$Ozone[is_kept], "gaussian", c(9, 1), kept)
  for (source in list(data, in_chunks(data, 40L))) {
    cv <- cv_quietly(Ozone ~ ., source, lambda = c(9, 1), splits = splits, subset = Day > 3L)
    expect_curve(cv, expected)
    expect_identical(c(cv$nfolds, cv$left.out[["folds"]]), c(4, 1))
  }
  expect_refused(
    cv_ridge(Ozone ~ ., data, splits = list(a = list(train = 5:6, test = 7:20))), '"a"\\) has no training row'
  )
})

test_that("the search finds the best penalty of windows far smaller than the data", {
  case <- simulate(20000L, 6L, condition = 300, noise = 0.05)
  splits <- windows(seq(1L, 19000L, by = 1000L), 10L, 20L)
  cv <- cv_ridge(case$x, case$y, splits = splits)
  fine <- cv_quietly(case$x, case$y, splits = splits, lambda = 10^seq(4, -12, by = -0.02))
  expect_lte(min(cv$cvm), 1.001 * min(fine$cvm))
})

test_that("a window without some class, or separated, is scored as far as it can be", {
  sorted <- iris[c(rbind(1:50, 51:100), 101:150), ]
  splits <- c(windows(c(1L, 41L), 30L, 10L), windows(71L, 30L, 10L), list(list(train = 1:120, test = 121:150)))
  cv <- cv_quietly(Species ~ ., sorted, "multinomial", lambda = c(9, 1), splits = splits)
  expect_identical(cv$left.out, c(rows = 10, folds = 0))
  x <- as.matrix(sorted[1:4])
  two <- refitted_curve(x, sorted$Species != "setosa", "binomial", 2 * c(9, 1) / 4, splits[1:2])$cvm
  three <- refitted_curve(x, sorted$Species, "multinomial", c(9, 1), splits[4L])$cvm
  expect_close(cv$cvm, (20 * two + 30 * three) / 50, 1e-6)
  free <- cv_quietly(
    Sepal.Length > 5.5 ~ Petal.Length + Sepal.Width, iris, "binomial", lambda = c(9, 1), penalty.factor = 0:1,
    splits = list(list(train = c(1:5, 101:105), test = 51:60), list(train = 11:140, test = 141:150))
  )
  expect_identical(free$left.out[["folds"]], 1)
})

test_that("a bad split is refused by name", {
  good <- list(train = 1:20, test = 21:32)
  cv <- function(train = 1:20, test = 21:32, ...) {
    cv_ridge(cars_x, cars_y, splits = list(good, late = list(train = train, test = test)), ...)
  }
  expect_refused(cv(test = 20:25), 'Split 2 \\("late"\\) has row 20 in both')
  expect_refused(cv(test = integer()), "Split 2 .* has no `test` row")
  expect_refused(cv(train = NULL), "Split 2 .* has no `train` row")
  for (row in list(33L, 0L, -1L, NA_integer_, 2.5, 1e10)) expect_refused(cv(train = c(1L, row)), "Split 2 .* has row")
  expect_refused(cv(train = cars_y > 20), "row numbers in `train`")
  expect_refused(cv(keep = TRUE), "more than once")
  expect_refused(cv(foldid = cars_folds), "`splits` or `foldid`, not both")
  expect_refused(cv(repeats = 2), "cannot go with `repeats`")
  expect_refused(cv(stratify = TRUE), "cannot go with `stratify`")
  expect_refused(cv(method = "loo"), "cannot use `splits`")
  expect_warning(cv(nfolds = 5), "no effect beside `splits`")
  expect_refused(cv_ridge(cars_x, cars_y, splits = list(1:5)), "Split 1 must be a `list")
  expect_refused(cv_ridge(cars_x, cars_y, splits = 1:5), "an rsample `rset`")
  chunked <- function(train) {
    cv_ridge(mpg ~ wt, in_chunks(mtcars, 9L), splits = list(good, list(train = train, test = 1:9)))
  }
  expect_refused(chunked(c(10:20, 20L)), "cannot repeat a row", "needs_rows")
  expect_refused(chunked(10:33), "Split 2 has row 33")
})
