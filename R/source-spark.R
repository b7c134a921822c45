# Spark tables as a source of chunks, which are summarised on their executors.

spark_source <- function(data) {
  # Only the first chunk is ever read locally, to learn the columns' types.
  each <- function(columns, visit) {
    complete <- lapply(columns, function(column) call("!", call("is.na", as.name(column))))
    visit(dplyr::collect(utils::head(dplyr::filter(select_lazily(data, columns), !!!complete), 1000L)))
  }
  map <- function(columns, task, plan) {
    # sparklyr alters unusual names on the way to its workers.
    data <- dplyr::select(select_lazily(data, columns), !!!stats::setNames(columns, paste0("x", seq_along(columns))))
    if (plan$draws_folds) {
      data <- dplyr::mutate(data, draw = !!call("rand", plan$seed))
      columns <- c(columns, draw_column)
    }
    worker <- function(chunk, context) utils::getFromNamespace("run_on_executor", "exactridge")(chunk, context)
    environment(worker) <- baseenv()
    context <- list(task = task, plan = serialize(plan, NULL), columns = columns)
    results <- sparklyr::spark_apply(
      data, utils::removeSource(worker), columns = list(result = "character"), memory = FALSE, packages = FALSE,
      context = context
    )
    lapply(dplyr::collect(results)$result, function(text) {
      result <- unserialize(jsonlite::base64_dec(text))
      if (inherits(result, "error")) stop(result) else result
    })
  }
  list(names = colnames(data), each = each, map = map)
}

# An error travels to the driver as a value, with its class and its message.
run_on_executor <- function(chunk, context) {
  names(chunk) <- context$columns
  plan <- unserialize(context$plan)
  plan$threads <- 1L
  result <- tryCatch(get(context$task)(plan, chunk), error = identity)
  data.frame(result = gsub("\n", "", jsonlite::base64_enc(serialize(result, NULL)), fixed = TRUE))
}
