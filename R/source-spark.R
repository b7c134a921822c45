# Spark tables as a source of chunks, which are summarised on their executors.

# Each batch sends the driver a summary for each fold, so batches should be few.
spark_batch_rows <- 250000L

# Enough rows to show the types of the columns, and few enough to collect at once.
spark_sample_rows <- 1000L

# The column of row identifiers that is added for drawing folds.
id_column <- "(id)"

spark_source <- function(data) {
  check_arrow_installed("Spark")
  sample <- function(columns) {
    # Arrow would make integers of a BIGINT column's first values.
    first_rows <- function(table) while_reading(dplyr::collect(utils::head(table, spark_sample_rows), arrow = FALSE))
    table <- select_lazily(data, columns)
    is_complete <- lapply(columns, function(column) call("!", call("is.na", as.name(column))))
    complete <- first_rows(dplyr::filter(table, !!!is_complete))
    if (nrow(complete) > 0L) complete else first_rows(table)
  }
  list(names = colnames(data), sample = sample, map = function(pipeline) map_partitions(data, pipeline))
}

map_partitions <- function(data, pipeline) {
  columns <- pipeline$columns
  # sparklyr alters unusual names on the way to its workers.
  data <- dplyr::select(select_lazily(data, columns), !!!stats::setNames(columns, paste0("x", seq_along(columns))))
  if (pipeline$draws_folds) {
    # Spark would compile rand(seed) anew for each seed.
    data <- dplyr::mutate(data, id = !!quote(as.double(monotonically_increasing_id())))
    columns <- c(columns, id_column)
  }
  worker <- function(chunk, context) utils::getFromNamespace("run_on_executor", "exactridge")(chunk, context)
  environment(worker) <- baseenv()
  # These options decide how factor() labels a number.
  context <- list(pipeline = serialize(pipeline, NULL), columns = columns, options = options("scipen", "OutDec"))
  # Without Arrow, which sparklyr uses by itself only if it is attached, each value is a call to the JVM.
  results <- while_reading(sparklyr::spark_apply(
    data, utils::removeSource(worker), columns = list(result = "character"), memory = FALSE, packages = FALSE,
    context = context, arrow = TRUE, arrow_max_records_per_batch = spark_batch_rows
  ))
  # spark_apply() leaves a temporary view.
  on.exit(DBI::dbExecute(sparklyr::spark_connection(data), paste("DROP VIEW", dbplyr::remote_name(results))))
  lapply(while_reading(dplyr::collect(results, arrow = FALSE))$result, function(text) {
    result <- unserialize(memDecompress(jsonlite::base64_dec(text), "gzip"))
    if (inherits(result, "error")) stop(replace(result, "call", list(user_call()))) else result
  })
}

# An error travels to the driver as a value, with its class and its message.
run_on_executor <- function(chunk, context) {
  old <- options(context$options)
  on.exit(options(old))
  names(chunk) <- context$columns
  pipeline <- unserialize(context$pipeline)
  pipeline$threads <- 1L
  result <- tryCatch(run_task(pipeline, chunk), error = function(error) {
    # Spark's rows have no numbers.
    error$message <- sub("but row [0-9]+ is", "but one row is", error$message)
    error
  })
  # Half of each triangular matrix is zeros.
  bytes <- memCompress(serialize(result, NULL), "gzip")
  data.frame(result = gsub("\n", "", jsonlite::base64_enc(bytes), fixed = TRUE))
}
