# Renders the Tecator report into out/, and prints its results.
report <- new.env()
file <- rmarkdown::render("vignettes/tecator.Rmd", output_dir = "out", envir = report, quiet = TRUE)
print(report$cv)
cat("\n")
print(report$results, row.names = FALSE)
cat("\nThe report is at", normalizePath(file), "\n")
