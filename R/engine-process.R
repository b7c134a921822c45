# Sharing the process with R: threads, interrupts and progress.

thread_count <- function(threads = NULL) {
  threads <- threads %||% getOption("exactridge.threads")
  wanted <- if (is.null(threads)) available_cores() else check_count(threads, "threads")
  limits <- Sys.getenv(c("OMP_THREAD_LIMIT", "_R_CHECK_LIMIT_CORES_"), names = FALSE)
  open_mp <- strtoi(limits[1L], 10L)
  min(
    wanted, 4L * available_cores(),
    if (!is.na(open_mp) && open_mp > 0L) open_mp,
    if (nzchar(limits[2L]) && tolower(limits[2L]) != "false") 2L
  )
}

shows_progress <- function() !isTRUE(getOption("knitr.in.progress"))

# The engine calls tick() on R's thread while it works, and stops when the answer is FALSE. The
# condition that stopped it is signalled again once the workers have let go of R's memory.
new_watcher <- function() {
  ticks <- 0L
  bar <- stopped_by <- NULL
  advance <- function(progress) {
    Sys.sleep(0.001) # R handles a pending interrupt here; on Windows, only if the sleep is not zero.
    ticks <<- ticks + 1L
    if (ticks == 15L && shows_progress()) {
      bar <<- cli::cli_progress_bar("Fitting", total = 100, current = FALSE, .auto_close = FALSE)
    }
    if (!is.null(bar)) cli::cli_progress_update(set = floor(100 * progress), id = bar)
    TRUE
  }
  halt <- function(condition) {
    stopped_by <<- condition
    FALSE
  }
  list(
    tick = function(progress) tryCatch(advance(progress), interrupt = halt, error = halt),
    close = function() if (!is.null(bar)) cli::cli_progress_done(bar),
    resignal = function() if (inherits(stopped_by, "error")) stop(stopped_by) else rlang::interrupt()
  )
}
