# A function that returns one data frame after another, as for biglm.

# The first chunk shows the names. It is kept for the first pass, in case the function cannot rewind.
function_source <- function(get_chunk) {
  if (!any(c("reset", "...") %in% names(formals(get_chunk)))) {
    abort("argument", "`data` is a function, so it must take `reset`, as for biglm. Is a data frame's name misspelt?")
  }
  next_chunk <- function() {
    repeat {
      chunk <- get_chunk(reset = FALSE)
      if (!is.null(chunk) && !is.data.frame(chunk)) refuse("data(reset = FALSE)", "a data frame or NULL", chunk)
      if (is.null(chunk) || nrow(chunk) > 0L) break
    }
    chunk
  }
  rewind <- function() {
    get_chunk(reset = TRUE)
    next_chunk()
  }
  first <- rewind()
  each <- function(columns, visit) {
    chunk <- first %||% rewind()
    first <<- NULL
    while (!is.null(chunk)) {
      visit(chunk)
      chunk <- next_chunk()
    }
  }
  list(names = names(first), each = each)
}
