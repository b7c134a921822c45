# Data read in chunks, 10-fold with 100 penalties.

# Files of a million rows and 50 predictors, in row groups of 100,000.
write_parquet_folder <- function(millions, family = "gaussian") {
  folder <- tempfile()
  dir.create(folder)
  data <- with(simulated(1e6, 50, family = family), data.frame(x, y))
  first <- file.path(folder, "part-1.parquet")
  arrow::write_parquet(data, first, chunk_size = 1e5)
  file.copy(first, file.path(folder, sprintf("part-%d.parquet", seq_len(millions)[-1L])))
  list(folder = folder, data = data, least_squares = coef(ridge_fit(y ~ ., data, lambda = 0)))
}

# Copies of a file weigh as much against the penalty as one file does against that share of it.
agree_with_file <- function(cv, written, copies) {
  agree(coef(cv), coef(ridge_fit(y ~ ., written$data, "binomial", cv$lambda.min / copies)), 1e-6)
}

suite_logistic <- function() {
  written <- write_parquet_folder(10L, "binomial")
  on.exit(unlink(written$folder, recursive = TRUE))
  open <- eval(bquote(function() arrow::open_dataset(.(written$folder))), globalenv())
  ours <- resources(open, function(dataset) {
    passes <- new.env()
    count <- bquote(assign("count", 1L + get0("count", .(passes), ifnotfound = 0L, inherits = FALSE), .(passes)))
    suppressMessages(trace("read_pass", count, where = asNamespace("exactridge"), print = FALSE))
    list(cv = cv_ridge(y ~ ., dataset, family = "binomial"), passes = passes$count)
  })
  agree_with_file(ours$value$cv, written, 10L)
  data.frame(
    case = "10,000,000 × 50 from Parquet", seconds = shown(ours$seconds), passes = ours$value$passes,
    "whole process, MB" = round(ours$total / 1e6), check.names = FALSE
  )
}

suite_parquet <- function() {
  written <- write_parquet_folder(20L)
  on.exit(unlink(written$folder, recursive = TRUE))
  open <- eval(bquote(function() arrow::open_dataset(.(written$folder))), globalenv())
  agree(coef(ridge_fit(y ~ ., open(), lambda = 0)), written$least_squares, 1e-10)
  read_only <- function(dataset) {
    for (file in dataset$files) {
      reader <- arrow::ParquetFileReader$create(file, mmap = FALSE)
      for (group in seq_len(reader$num_row_groups)) {
        as.data.frame(reader$ReadRowGroup(group - 1L))
        if (group %% 3L == 0L) gc(full = FALSE)
      }
    }
  }
  # Page faults make single runs vary widely, so the two take turns.
  validate <- function(dataset) cv_ridge(y ~ ., dataset)$lambda.min
  runs <- replicate(5L, unlist(c(resources(open, validate), read = resources(open, read_only))))
  ours <- list(seconds = median(runs["seconds", ]), total = max(runs["total", ]))
  data.frame(
    case = "20,000,000 × 50 from Parquet", seconds = shown(ours$seconds),
    "of Arrow's reading alone" = ratio(ours$seconds, median(runs["read.seconds", ])),
    "whole process, MB" = round(ours$total / 1e6), check.names = FALSE
  )
}

suite_spark <- function() against_mllib("gaussian", sparklyr::ml_linear_regression, sparklyr::ml_regression_evaluator)

suite_spark_logistic <- function() {
  against_mllib("binomial", sparklyr::ml_logistic_regression, sparklyr::ml_binary_classification_evaluator)
}

against_mllib <- function(family, learner, evaluator) {
  written <- write_parquet_folder(2L, family)
  # Spark leaves its catalogue and its log in the working directory.
  root <- setwd(tempdir())
  on.exit({
    setwd(root)
    unlink(written$folder, recursive = TRUE)
  })
  on_spark <- function(measure, ...) {
    spark <- sparklyr::spark_connect("local[2]", ...)
    on.exit(sparklyr::spark_disconnect(spark))
    measure(spark)
  }
  # As in vignette("large-data").
  ours <- on_spark(function(spark) {
    table <- sparklyr::spark_read_parquet(spark, "data", written$folder, memory = FALSE)
    agree(coef(ridge_fit(y ~ ., table, lambda = 0)), written$least_squares, 1e-10)
    time <- seconds(cv <- cv_ridge(y ~ ., table, family = family))
    if (family == "binomial") agree_with_file(cv, written, 2L)
    time
  })
  # MLlib reads the rows many times, so it gets them cached, with memory to spare.
  mllib <- on_spark(config = list(`sparklyr.shell.driver-memory` = "8g"), function(spark) {
    table <- sparklyr::spark_read_parquet(spark, "data", written$folder)
    pipeline <- sparklyr::ml_pipeline(spark) |>
      sparklyr::ft_vector_assembler(setdiff(colnames(table), "y"), "features") |>
      learner(label_col = "y", uid = "ridge")
    validator <- sparklyr::ml_cross_validator(
      spark, pipeline, list(ridge = list(reg_param = 10^(-6:3))),
      evaluator(spark, label_col = "y"),
      num_folds = 10L, parallelism = 2L
    )
    seconds(sparklyr::ml_fit(validator, table))
  })
  data.frame(
    case = "2,000,000 × 50 on local Spark", seconds = shown(ours), "MLlib, 10 penalties" = ratio(mllib, ours),
    check.names = FALSE
  )
}
