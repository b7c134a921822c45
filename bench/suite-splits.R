# Windows of time and nested validation, beside one 10-fold run and beside what a user would write without them.

suite_splits <- function() {
  data <- simulated(1e5, 100)
  frame <- data.frame(data$x, y = data$y)
  ten_fold <- seconds(cv <- withr::with_seed(1, cv_ridge(y ~ ., frame)))
  model <- parsnip::linear_reg(penalty = tune::tune(), mixture = 0, engine = "glmnet")
  by_tune <- function(windows) {
    grid <- data.frame(penalty = 10^seq(-4, 2, length.out = 100L))
    tuned <- tune::tune_grid(model, y ~ ., windows, grid = grid, metrics = yardstick::metric_set(yardstick::rmse))
    min(tune::collect_metrics(tuned)$mean)
  }
  # rsample::sliding_window() lists a window for every row before it applies `step`, which would take 20 GB.
  of_windows <- function(name, length) {
    ending_at <- function(end) {
      rsample::make_splits(list(analysis = max(end - length + 1L, 1L):end, assessment = end + 1:400), frame)
    }
    windows <- rsample::manual_rset(lapply(20000L + 400L * 0:199, ending_at), as.character(1:200))
    ours <- seconds(cv_ridge(y ~ ., frame, splits = windows))
    # tune_grid() fits each window on its own, and takes seconds over each. It is given every fortieth.
    some <- rsample::manual_rset(windows$splits[seq(20L, 200L, by = 40L)], as.character(1:5))
    theirs <- seconds(their_error <- by_tune(some))
    our_error <- sqrt(min(cv_ridge(y ~ ., frame, splits = some)$cvm))
    if (our_error > 1.01 * their_error) stop("Our error is ", our_error, ", and tune's ", their_error, ".")
    list(sprintf("200 %s windows", name), ours, paste(ratio(theirs, ours), "tune_grid with glmnet on only 5 of them"))
  }
  nested <- seconds(folds <- ridge_assess(cv)$predictions$fold)
  looped <- seconds(for (k in 1:10) {
    inner <- glmnet::cv.glmnet(
      data$x[folds != k, ], data$y[folds != k], alpha = 0, foldid = (folds - (folds > k))[folds != k]
    )
    predict(inner, data$x[folds == k, ], s = "lambda.min")
  })
  cases <- list(
    of_windows("expanding", nrow(frame)), of_windows("sliding", 20000L),
    list("nested 10 × 9", nested, paste(ratio(looped, nested), "a loop over cv.glmnet"))
  )
  rows_of(cases, function(case) {
    list(
      case = case[[1L]], seconds = shown(case[[2L]]), "of one 10-fold run" = ratio(case[[2L]], ten_fold),
      against = case[[3L]]
    )
  })
}
