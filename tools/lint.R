# Lints every R file and vignette against the installed package.
library(exactridge)
library(testthat)
# Functions that these files share with each other must be in sight.
invisible(testthat::source_test_helpers("tests/testthat", globalenv()))
for (file in setdiff(list.files("bench", "[.]R$", full.names = TRUE), "bench/driver.R")) source(file)
lints <- lintr::lint_dir(".", exclusions = as.list(intersect("out", dir())))
print(lints)
quit(status = length(lints) > 0L)
