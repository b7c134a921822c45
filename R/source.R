# Data that are read in chunks. A source is a list of `names`, the columns on offer, and either:
#   each    function(columns, visit): calls visit(chunk) on every data frame, from the first to the last
# or, where the chunks stay on other machines:
#   sample  function(columns): a few rows, which show the columns' types
#   map     function(plan): the list of run_task()'s results on every chunk

chunk_rows <- 100000L

is_lazy <- function(data) inherits(data, c("ArrowObject", "arrow_dplyr_query", "tbl_lazy"))

# NULL for data that are in memory.
as_source <- function(data) {
  if (is.function(data)) {
    function_source(data)
  } else if (inherits(data, "tbl_spark")) {
    spark_source(data)
  } else if (inherits(data, "tbl_lazy")) {
    database_source(data)
  } else if (is_lazy(data)) {
    arrow_source(data)
  }
}

select_lazily <- function(data, columns) dplyr::select(dplyr::ungroup(data), dplyr::all_of(columns))

# Gives the errors of Arrow, a database or Spark a class.
while_reading <- function(expr) with_context("data", "The data could not be read", expr)

check_arrow_installed <- function(system) {
  if (!rlang::is_installed("arrow")) abort("unavailable", "Reading from %s needs the arrow package.", system)
}

# The first chunk shows the names. It is kept for the first pass, in case the function cannot rewind.
function_source <- function(hand_out) {
  if (!any(c("reset", "...") %in% names(formals(hand_out)))) {
    abort("argument", "`data` is a function, so it must take `reset`, as for biglm. Is a data frame's name misspelt?")
  }
  next_chunk <- function() {
    repeat {
      chunk <- hand_out(reset = FALSE)
      if (!is.null(chunk) && !is.data.frame(chunk)) refuse("data(reset = FALSE)", "a data frame or NULL", chunk)
      if (is.null(chunk) || nrow(chunk) > 0L) break
    }
    chunk
  }
  rewind <- function() {
    hand_out(reset = TRUE)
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
