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

# In a fresh process: a call's seconds, the most bytes that it adds, the most in all, and its value. Linux only.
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
    seconds <- system.time(value <- run(input))[["elapsed"]]
    list(seconds = seconds, bytes = field("VmHWM") - before, total = field("VmHWM"), value = value)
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

# Default call against default call. The seed gives both the same folds.
against_cv_glmnet <- function(data, ..., alpha = NULL) {
  # Data made later would be timed with the first call, and would use up its seed.
  force(data)
  best <- function(fitter, ...) min(withr::with_seed(1, fitter(data$x, data$y, family = data$family, ...))$cvm)
  theirs <- seconds(their_loss <- suppressWarnings(best(glmnet::cv.glmnet, alpha = alpha %||% 0, ...)))
  ours <- seconds(our_loss <- best(cv_ridge, alpha = alpha, ...))
  if (our_loss > 1.02 * their_loss) stop("Our loss is ", our_loss, ", and cv.glmnet's ", their_loss, ".")
  row <- list(
    data = data$name, family = data$family, seconds = shown(ours), cv.glmnet = ratio(theirs, ours),
    "our loss" = format(our_loss, digits = 4L), "its loss" = format(their_loss, digits = 4L)
  )
  structure(row, ours = ours, theirs = theirs)
}

named <- function(data, ...) replace(data, "name", paste(data$name, ..., sep = ", "))
