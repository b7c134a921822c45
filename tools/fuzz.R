# A long run of the tests' randomised checks against independent oracles, outside CI.
# Usage, from the package's root: Rscript tools/fuzz.R <first seed> <last seed> [largest dimension]
library(exactridge)
options(cli.progress_show_after = Inf)
invisible(testthat::source_test_helpers("tests/testthat", globalenv()))
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
largest <- c(arguments[-(1:2)], 40L)[1L]
checks <- list(
  gaussian = function(seed) case_errors(random_case(seed, largest)),
  search = function(seed) search_errors(random_case(seed, largest)),
  likelihood = likelihood_errors,
  glm = glm_errors,
  chunked = chunked_errors,
  net = function(seed) net_errors(seed, largest)
)
passed <- failed <- 0L
for (seed in seq(arguments[1L], arguments[2L])) {
  for (name in names(checks)) {
    errors <- tryCatch(checks[[name]](seed), error = identity)
    if (is.numeric(errors) && isTRUE(max(errors) <= 1)) {
      passed <- passed + 1L
    } else {
      failed <- failed + 1L
      cat(name, "seed", seed, "\n")
      print(if (is.numeric(errors)) signif(errors, 2L) else errors)
    }
  }
}
cat(passed, "passed,", failed, "failed\n")
quit(status = failed > 0L)
