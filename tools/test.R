# Runs the R tests on the installed package. A warning is a failure.
results <- as.data.frame(testthat::test_dir(
  "tests/testthat", package = "exactridge", load_package = "installed", reporter = "summary",
  stop_on_failure = FALSE
))
failed <- sum(results$failed, results$error, results$warning)
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(results$passed), failed, sum(results$skipped)))
quit(status = failed > 0L)
