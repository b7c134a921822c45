# Lints every R file and vignette against the installed package.
library(exactridge)
lints <- lintr::lint_dir(".", exclusions = list("out", "src"))
print(lints)
quit(status = length(lints) > 0L)
