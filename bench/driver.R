# Runs the suites named on the command line, or all of them. Start it through bench/run.
# Each suite checks that the answers agree, then prints medians, as ratios to a peer in the same run.
library(exactridge)
options(cli.progress_show_after = Inf)
for (file in list.files("bench", "^(data|measure|peers|suite-.*)[.]R$", full.names = TRUE)) source(file)

suites <- sub("^suite_", "", ls(pattern = "^suite_"))
wanted <- commandArgs(trailingOnly = TRUE)
unknown <- setdiff(wanted, suites)
if (length(unknown) > 0L) stop("No suite ", toString(unknown), ". There are: ", toString(suites))

cat(sprintf("%s, glmnet %s, %d cores\n", R.version.string, packageVersion("glmnet"), parallel::detectCores()))
for (name in if (length(wanted) > 0L) wanted else suites) {
  cat("\n## ", name, "\n\n", sep = "")
  print(knitr::kable(get(paste0("suite_", name))(), row.names = FALSE, align = "r"))
}
