# Sources of data that are read in chunks.
#
# To add one, write its `open` function in R/source-<name>.R and list it here. The first entry that accepts the data
# is used. `open(data)` returns a list of `names`, the columns on offer, and either:
#   each    function(columns, visit): calls visit(chunk) on every data frame, from the first to the last
# or, where the chunks stay on other machines:
#   sample  function(columns): a few rows, which show the columns' types
#   map     function(pipeline): the list of run_task()'s results on every chunk
sources <- function() {
  list(
    list(accepts = is.function, open = function_source),
    list(accepts = \(data) inherits(data, "tbl_spark"), open = spark_source),
    list(accepts = \(data) inherits(data, "tbl_lazy"), open = database_source),
    list(accepts = \(data) inherits(data, c("ArrowObject", "arrow_dplyr_query")), open = arrow_source)
  )
}

# The entry that reads `data`, or NULL for data in memory.
find_source <- function(data) {
  if (!is.data.frame(data)) Find(\(source) source$accepts(data), sources())
}

# A table that dplyr queries without collecting it.
is_lazy <- function(data) inherits(data, c("ArrowObject", "arrow_dplyr_query", "tbl_lazy"))

# The rows to ask a database for at a time: enough to hide the cost of a fetch, at 0.8 MB a column.
chunk_rows <- 100000L

select_lazily <- function(data, columns) dplyr::select(dplyr::ungroup(data), dplyr::all_of(columns))

# Gives the errors of Arrow, a database or Spark a class.
while_reading <- function(expr) with_context("data", "The data could not be read", expr)

check_arrow_installed <- function(system) {
  if (!rlang::is_installed("arrow")) abort("unavailable", "Reading from %s needs the arrow package.", system)
}
