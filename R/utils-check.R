# Each check returns its argument in the form that the rest of the package expects.

refuse <- function(name, rule, value) {
  abort("argument", "`%s` must be %s, not %s.", name, rule, describe(value))
}

check_flag <- function(value, name) {
  if (!is.logical(value) || length(value) != 1L || is.na(value)) refuse(name, "TRUE or FALSE", value)
  value
}

is_number <- function(value) {
  is.numeric(value) && length(value) == 1L && is.finite(value)
}

check_count <- function(value, name, least = 1L, most = .Machine$integer.max) {
  if (!is_number(value) || value != round(value) || value < least) {
    refuse(name, sprintf("a whole number of at least %d", least), value)
  }
  if (value > most) refuse(name, sprintf("at most %d", most), value)
  as.integer(value)
}

check_fraction <- function(value, name) {
  if (!is_number(value) || value <= 0 || value >= 1) refuse(name, "between 0 and 1", value)
  as.double(value)
}

# The whole vector of choices, as in a default, means the first. Unlike rlang::arg_match(), this accepts a prefix, as
# glmnet does. Unlike match.arg(), its error names the argument and has a class.
check_choice <- function(value, name, choices) {
  if (identical(value, choices)) {
    return(choices[1L])
  }
  found <- if (is.character(value) && length(value) == 1L) pmatch(value, choices) else NA
  if (is.na(found)) refuse(name, paste("one of", quoted(choices, "\"", Inf)), value)
  choices[found]
}

check_numbers <- function(value, name, least = -Inf, finite = TRUE) {
  if (is.object(value)) value <- decode_integer64(value)
  if (!is.numeric(value) || length(value) == 0L) refuse(name, "a numeric vector", value)
  limits <- c(min(value), max(value))
  if (anyNA(limits) || limits[1L] < least || (finite && any(is.infinite(limits)))) {
    first <- which(is.na(value) | value < least | (finite & is.infinite(value)))[1L]
    rules <- c(if (finite) "finite" else "not missing", if (least == 0) "not negative")
    abort(
      "argument", "`%s` must be %s, but element %d is %s.",
      name, paste(rules, collapse = " and "), first, format(value[[first]])
    )
  }
  as.double(value)
}

check_length <- function(value, name, rows) {
  if (NROW(value) != rows) {
    abort(
      "argument", "`%s` must have one value for each of the %s, not %d.",
      name, counted(rows, "row"), NROW(value)
    )
  }
  value
}

# Call it as check_no_dots(...), from the function whose arguments it guards.
check_no_dots <- function(...) {
  if (...length() > 0L) refuse_unknown(dot_names(...), sys.function(sys.parent()))
}

dot_names <- function(...) {
  names <- ...names() %||% character(...length())
  replace(names, is.na(names), "")
}

# `names` are the arguments that the function `fn` was given and does not know, if there are any.
refuse_unknown <- function(names, fn) {
  if (length(names) == 0L) {
    return(invisible())
  }
  name <- names[1L]
  if (name == "") abort("argument", "An unnamed argument was not used. Give each further argument its name.")
  known <- setdiff(names(formals(fn)), "...")
  distances <- drop(utils::adist(name, known, ignore.case = TRUE))
  is_close <- min(distances) <= max(1, nchar(name) / 3)
  hint <- if (is_close) sprintf(" Did you mean `%s`?", known[which.min(distances)]) else ""
  abort("argument", "`%s` is not an argument of this function.%s", name, hint)
}

# Printing a list hands the arguments of print.default() to the method of each element.
check_print_dots <- function(..., also = NULL) {
  unknown <- setdiff(dot_names(...), c(names(formals(print.default)), also))
  if ("" %in% unknown) abort("argument", "An unnamed argument was not used. Give each further argument its name.")
  if (length(unknown) > 0L) abort("argument", "`%s` is not an argument of this function.", unknown[1L])
}

check_labels <- function(labels, name) {
  if (anyNA(labels)) {
    abort("argument", "`%s` must not be missing, but element %d is.", name, which(is.na(labels))[1L])
  }
  unclass(decode_integer64(labels))
}
