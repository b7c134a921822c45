# A long run of the tests' randomised checks against brute force, outside CI.
# Usage, from the package's root: Rscript tools/fuzz.R <first seed> <last seed> [largest dimension]
library(exactridge)
invisible(testthat::source_test_helpers("tests/testthat", globalenv()))
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
seeds <- seq(arguments[1L], arguments[2L])
failures <- 0L
for (seed in seeds) {
  gaussian <- function() case_errors(random_case(seed, c(arguments[-(1:2)], 40L)[1L]))
  errors <- tryCatch(cbind(gaussian(), likelihood = max(likelihood_errors(seed))), error = identity)
  if (inherits(errors, "error") || !isTRUE(max(errors) <= 1)) {
    failures <- failures + 1L
    cat("seed", seed, "\n")
    print(if (is.matrix(errors)) signif(errors, 2L) else errors)
  }
}
cat(length(seeds) - failures, "passed,", failures, "failed\n")
quit(status = failures > 0L)
