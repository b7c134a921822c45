# Runs R CMD check --as-cran on a tarball, and fails on anything but the notes that come of being
# offline or new. tools/test runs the tests afterwards, with Spark and PostgreSQL.
tarball <- normalizePath(commandArgs(trailingOnly = TRUE))
if (file.size(tarball) > 1e7) stop("The tarball is larger than 10 MB.")
Sys.setenv(
  `_R_CHECK_CRAN_INCOMING_REMOTE_` = "false", `_R_CHECK_SYSTEM_CLOCK_` = "false", `_R_CHECK_FORCE_SUGGESTS_` = "false"
)
# conda-forge's R compiles with its own -march flags, which are not this package's.
flags <- unlist(strsplit(tools::Rcmd(c("config", "CFLAGS"), stdout = TRUE), " "))
Sys.setenv(`_R_CHECK_COMPILATION_FLAGS_KNOWN_` = paste(flags, collapse = " "))
tools::Rcmd(c("check", "--as-cran", "--no-manual", "--no-tests", "--output=out", shQuote(tarball)))
problems <- tools::check_packages_in_dir_details(logs = "out/exactridge.Rcheck/00check.log")
is_excused <- problems$Status %in% c("OK", "INFO", "SKIPPED", "Note_to_CRAN_maintainers") |
  (problems$Status == "NOTE" & grepl("^Maintainer: [^\n]*(\\s*New submission)?$", problems$Output))
print(problems[!is_excused, ])
quit(status = !all(is_excused))
