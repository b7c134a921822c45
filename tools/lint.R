# Lints every R file and vignette against the installed package.
library(exactridge)
library(testthat)
# Functions that these files share with each other must be in sight.
invisible(testthat::source_test_helpers("tests/testthat", globalenv()))
for (file in setdiff(list.files("bench", "[.]R$", full.names = TRUE), "bench/driver.R")) source(file)
# Git's list leaves out what the other scripts write.
files <- system2("git", c("ls-files --cached --others --exclude-standard", shQuote(c("*.R", "*.Rmd"))), stdout = TRUE)
lints <- Filter(length, lapply(files[file.exists(files)], lintr::lint))
for (found in lints) print(found)
quit(status = length(files) == 0L || length(lints) > 0L)
