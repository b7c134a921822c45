relative_error <- function(actual, expected) {
  size <- max(abs(expected), .Machine$double.xmin)
  sqrt(sum(((actual - expected) / size)^2) / max(sum((expected / size)^2), .Machine$double.xmin))
}

# Relative error in norm; names and shapes are not compared.
expect_close <- function(actual, expected, tolerance = 1e-8, label = NULL) {
  testthat::expect_length(actual, length(expected))
  testthat::expect_lte(relative_error(as.vector(actual), as.vector(expected)), tolerance, label = label)
}

# Each value against a reference given to so many significant digits.
expect_digits <- function(actual, expected, digits = 9L) {
  testthat::expect_length(actual, length(expected))
  testthat::expect_lte(max(abs(as.vector(actual) / expected - 1)), 5.1 * 10^-digits)
}

expect_refused <- function(object, pattern, kind = "argument") {
  testthat::expect_error(object, pattern, class = paste0("exactridge_error_", kind))
}

# Runs `code` in a new R process that has loaded the same copy of the package.
in_new_process <- function(code, args = list(), ..., run = callr::r) {
  environment(code) <- globalenv()
  launch <- function(path, code, args) {
    if (dir.exists(file.path(path, "Meta"))) {
      library(exactridge, lib.loc = dirname(path))
    } else {
      getExportedValue("pkgload", "load_all")(path, compile = FALSE, quiet = TRUE)
    }
    do.call(code, args)
  }
  run(launch, list(getNamespaceInfo("exactridge", "path"), code, args), ...)
}
