# Sharing the process with R: threads, interrupts and progress.

# More threads than this only compete for the cores.
max_threads_per_core <- 4L

# The threads wanted, within the limits that OpenMP's variable and R CMD check set.
thread_count <- function(threads = NULL) {
  cores <- available_cores()
  wanted <- threads %||% check_count(getOption("exactridge.threads", cores), "threads")
  limits <- Sys.getenv(c("OMP_THREAD_LIMIT", "_R_CHECK_LIMIT_CORES_"), names = FALSE)
  open_mp <- strtoi(limits[1L], 10L)
  as.integer(min(
    wanted, max_threads_per_core * cores,
    if (!is.na(open_mp) && open_mp > 0L) open_mp,
    if (nzchar(limits[2L]) && tolower(limits[2L]) != "false") 2L
  ))
}

shows_progress <- function() !isTRUE(getOption("knitr.in.progress"))

# Work that ends within so many ticks is too short to need a progress bar.
ticks_before_progress <- 15L

new_progress_bar <- function(has_total) {
  counter <- "{cli::pb_spin} Fitting: {cli::pb_current} models solved | {cli::pb_elapsed}"
  cli::cli_progress_bar(
    "Fitting", total = if (has_total) 100 else NA, format = if (!has_total) counter,
    current = FALSE, .auto_close = FALSE
  )
}

# The engine calls tick() on R's thread while it works, and stops when that, or any guarded callback, gives FALSE. The
# condition that stopped it is signalled again once the workers have let go of R's memory.
new_progress_monitor <- function() {
  ticks <- 0L
  bar <- stopped_by <- NULL
  has_total <- TRUE
  close <- function() if (!is.null(bar)) cli::cli_progress_done(bar)
  # `share` is NA where the total is unknown, and then the models solved so far are shown in its place.
  advance <- function(share, models) {
    Sys.sleep(0.001) # R handles a pending interrupt here; on Windows, only if the sleep is not zero.
    ticks <<- ticks + 1L
    if (ticks >= ticks_before_progress && shows_progress()) {
      if (is.null(bar) || (has_total && is.na(share))) {
        close()
        has_total <<- !is.na(share)
        bar <<- new_progress_bar(has_total)
      }
      cli::cli_progress_update(set = if (has_total) floor(100 * share) else models, id = bar)
    }
    TRUE
  }
  halt <- function(condition) {
    stopped_by <<- condition
    FALSE
  }
  guarded <- function(callback) {
    force(callback)
    function(...) tryCatch(allowInterrupts(callback(...)), interrupt = halt, error = halt)
  }
  resignal <- function() {
    # A callback cannot see the frames of the user's call.
    if (inherits(stopped_by, "exactridge_error")) stop(replace(stopped_by, "call", list(user_call())))
    if (inherits(stopped_by, "error")) stop(stopped_by) else rlang::interrupt()
  }
  list(tick = guarded(advance), guarded = guarded, close = close, resignal = resignal)
}
