# The median seconds of a call. It runs until two seconds are spent, or three times; a call of more
# than four seconds runs once.
seconds <- function(expr) {
  expr <- substitute(expr)
  caller <- parent.frame()
  times <- numeric()
  while (length(times) < 200L && (sum(times) < 2 || (length(times) < 3L && max(times) < 4))) {
    if (length(times) == 0L || max(times) > 0.05) gc()
    start <- Sys.time()
    eval(expr, caller)
    times <- c(times, as.double(Sys.time() - start, units = "secs"))
  }
  median(times)
}

# In a fresh process: a call's seconds, the most bytes that it adds, and the most in all. Linux only.
resources <- function(prepare, run) {
  callr::r(function(prepare, run) {
    library(exactridge)
    options(cli.progress_show_after = Inf)
    field <- function(name) 1024 * as.double(gsub("\\D", "", grep(name, readLines("/proc/self/status"), value = TRUE)))
    cv_ridge(mpg ~ wt, mtcars)
    input <- prepare()
    gc()
    writeLines("5", "/proc/self/clear_refs")
    before <- field("VmRSS")
    seconds <- system.time(run(input))[["elapsed"]]
    list(seconds = seconds, bytes = field("VmHWM") - before, total = field("VmHWM"))
  }, list(prepare, run))
}

ratio <- function(theirs, ours) sprintf("%s×", signif(theirs / ours, 2L + (theirs >= 100 * ours)))

shown <- function(seconds) format(signif(seconds, 2L), scientific = FALSE)

shape_name <- function(n, p) paste(format(c(n, p), big.mark = ",", scientific = FALSE, trim = TRUE), collapse = " × ")

rows_of <- function(cases, row) do.call(rbind, lapply(cases, function(case) data.frame(row(case), check.names = FALSE)))

agree <- function(ours, theirs, tolerance) {
  error <- sqrt(sum((ours - theirs)^2) / sum(theirs^2))
  if (!isTRUE(error <= tolerance)) stop("The answers differ by ", format(error), ".")
}

# Predictors with pairwise correlation 0.5, and a response that they three-quarters explain.
simulated <- function(n, p) {
  set.seed(1)
  x <- (rnorm(n * p) + rnorm(n)) * sqrt(0.5)
  dim(x) <- c(n, p)
  signal <- drop(x %*% rnorm(p))
  list(x = x, y = signal / sd(signal) * sqrt(3) + rnorm(n), foldid = sample(rep_len(1:10, n)))
}

standard_shapes <- list(c(150, 100), c(1e6, 50), c(1e5, 200), c(1e4, 1000), c(2000, 2000), c(500, 20000))

with_folds <- function(x, y, folds = 10L) {
  set.seed(1)
  list(x = x, y = y, foldid = sample(rep_len(seq_len(folds), nrow(x))))
}
