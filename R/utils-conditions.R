# `format` is always the package's own text. Users' text arrives through `...`.
new_condition <- function(class, format, ..., data = list()) {
  structure(c(list(message = sprintf(format, ...), call = user_call()), data), class = class)
}

abort <- function(kind, format, ..., data = list()) {
  class <- c(paste0("exactridge_error_", kind), "exactridge_error", "error", "condition")
  stop(new_condition(class, format, ..., data = data))
}

warn <- function(format, ...) {
  warning(new_condition(c("exactridge_warning", "warning", "condition"), format, ...))
}

inform <- function(format, ...) {
  message(new_condition(c("exactridge_message", "message", "condition"), paste0(format, "\n"), ...))
}

# Gives an error that R raises while evaluating the user's expressions a class and a context.
with_context <- function(kind, context, expr) {
  withCallingHandlers(expr, error = function(error) {
    if (!inherits(error, "exactridge_error")) {
      abort(kind, "%s: %s", context, conditionMessage(error))
    }
  })
}

# The call by which the user entered the package, with a method shown as its generic. rlang::abort() would show an
# internal helper instead, unless the user's frame were passed down to every function that can fail.
user_call <- function() {
  is_entry <- function(frame) {
    env <- sys.frame(frame)
    identical(parent.env(env), environment(user_call)) &&
      (!is.null(env$.Generic) || any(vapply(exported, identical, NA, sys.function(frame))))
  }
  exported <- mget(getNamespaceExports("exactridge"), environment(user_call), inherits = TRUE)
  entries <- Filter(is_entry, seq_len(sys.nframe()))
  if (length(entries) == 0L) {
    return(NULL)
  }
  # From the innermost entry, follow its callers: an argument being forced is not one of them.
  parents <- sys.parents()
  entry <- frame <- max(entries)
  while (parents[frame] %in% seq_len(frame - 1L)) {
    frame <- parents[frame]
    if (frame %in% entries) entry <- frame
  }
  call <- strip_call(sys.call(entry))
  # do.call() may have put the function itself in the call.
  name <- sys.frame(entry)$.Generic %||% names(Filter(function(fn) identical(fn, sys.call(entry)[[1L]]), exported))
  if (length(name) > 0L) call[[1L]] <- as.name(name)
  call
}

quoted <- function(names, mark = "`", most = 5L) {
  shown <- paste0(mark, utils::head(names, most), mark, collapse = ", ")
  if (length(names) > most) sprintf("%s and %d more", shown, length(names) - most) else shown
}

# What arrived, for the end of a message.
describe <- function(value) {
  if (is.null(value)) {
    "NULL"
  } else if (is.atomic(value) && length(value) == 1L && !is.object(value)) {
    if (is.character(value) && !is.na(value)) sprintf("\"%s\"", value) else format(value)
  } else if (is.matrix(value) && !is.object(value)) {
    sprintf("a %d x %d %s matrix", nrow(value), ncol(value), typeof(value))
  } else {
    sprintf("an object of class %s and length %d", class(value)[1L], length(value))
  }
}

counted <- function(count, noun, plural = paste0(noun, "s")) {
  paste(format(count, big.mark = ",", scientific = FALSE), if (count == 1) noun else plural)
}
