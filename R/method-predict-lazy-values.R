# dplyr expressions for a lazy table's values, which mean there what they would after collect().

# The table's dialect, and the kind of each of these columns.
describe_lazy <- function(data, columns, fitted_kinds) {
  table <- select_lazily(data, columns)
  described <- function(dialect, prototype) {
    list(dialect = dialect, kinds = vapply(frame_columns(prototype), column_kind, "")[columns])
  }
  if (inherits(data, "tbl_spark")) {
    return(described("spark", while_reading(dplyr::collect(utils::head(table, 0L), arrow = FALSE))))
  }
  if (!inherits(data, "tbl_lazy")) {
    return(described("arrow", as.data.frame(arrow::Table$create(schema = arrow::infer_schema(table)))))
  }
  if (!inherits(data, "tbl_sql")) {
    # A simulated table, which only shows its SQL, cannot be asked.
    kinds <- replace(stats::setNames(rep("numeric", length(columns)), columns), names(fitted_kinds), fitted_kinds)
    return(list(dialect = if (is_postgres(dbplyr::remote_con(data))) "postgres" else "sql", kinds = kinds))
  }
  with_connection(data, function(connection) {
    prototype <- database_prototype(connection, table)
    if (!inherits(connection, "SQLiteConnection")) {
      return(described(if (is_postgres(connection)) "postgres" else "sql", prototype))
    }
    # SQLite's values have types, but a computed column has none, and shows as logical.
    description <- described("sqlite", prototype)
    description$kinds[description$kinds == "logical"] <- "untyped"
    description
  })
}

# dbplyr would write 15 digits, which some databases then read as a decimal. An exponent makes a double.
lazy_constant <- function(table, number) {
  if (table$dialect == "arrow") unname(number) else dbplyr::sql(sprintf("(%.16e)", number))
}

# sparklyr leaves a backslash in text unescaped, so Spark gets the bytes.
lazy_string <- function(table, text) {
  if (table$dialect != "spark") {
    return(text)
  }
  dbplyr::sql(sprintf("CAST(X'%s' AS STRING)", paste(charToRaw(enc2utf8(text)), collapse = "")))
}

lazy_number <- function(table, column) {
  value <- as.name(column)
  kind <- table$kinds[[column]]
  if (kind == "logical") {
    return(bquote(case_when(.(value) == TRUE ~ 1, .(value) == FALSE ~ 0)))
  }
  if (!kind %in% c("numeric", "untyped")) {
    abort("data", "Column `%s` of `newdata` must be numeric, as it was before, not %s.", column, kind)
  }
  switch(table$dialect,
    arrow = call("as.double", value),
    # Drivers read a `real` from its text. as.double() would round it to six digits.
    postgres = call("float8", call("as.character", value)),
    # SQLite would take text, even if empty, for 0.
    sqlite = bquote(iif(typeof(.(value)) == "text", NA, .(value))),
    value
  )
}

# In two databases exp() stops with an error where a double would overflow or underflow. These limits,
# unlike PostgreSQL's LEAST and GREATEST, keep a missing value missing.
lazy_exp <- function(table, power) {
  highest <- floor(log(.Machine$double.xmax))
  lowest <- ceiling(log(.Machine$double.xmin))
  call("exp", switch(table$dialect,
    postgres = bquote(float8larger(float8smaller(.(power), .(highest)), .(lowest))),
    sqlite = bquote(pmax(pmin(.(power), .(highest), na.rm = TRUE), .(lowest), na.rm = TRUE)),
    power
  ))
}

lazy_text <- function(table, column) {
  value <- as.name(column)
  switch(table$dialect,
    # A cast would strip the padding of char(n). A boolean is text only to ODBC, which gives 0 and 1.
    postgres = bquote(case_when(
      as.character(pg_typeof(.(value))) == "boolean" ~ translate(left(as.character(.(value)), 1L), "tf", "10"),
      !is.na(.(value)) ~ concat(.(value))
    )),
    # Joining text drops a collation such as NOCASE.
    sqlite = call("paste0", value, ""),
    call("as.character", value)
  )
}

# The kinds of column whose levels can be found. The text of a time depends on its zone and its neighbours.
lazy_level_kinds <- c("categorical", "numeric", "logical", "a date")

# For each level, the test of a row; or NULL, where the column cannot hold it. `kind` is the column's in the fit.
lazy_level_tests <- function(table, column, kind, levels) {
  value <- as.name(column)
  found <- table$kinds[[column]]
  if (!found %in% c(lazy_level_kinds, "untyped")) refuse_lazy_term(column)
  # SQLite keeps booleans as numbers and dates as text, and ODBC shows PostgreSQL's booleans as text.
  substitutes <- switch(kind,
    categorical = found,
    logical = c("numeric", if (table$dialect == "postgres") "categorical"),
    `a date` = "categorical"
  )
  if (!found %in% c(kind, substitutes, "untyped")) {
    abort("data", "Column `%s` of `newdata` must be %s, as it was before, not %s.", column, kind, found)
  }
  if (kind == "logical" && found != "logical") levels <- c(`FALSE` = "0", `TRUE` = "1")[levels]
  lapply(unname(levels), function(level) {
    if (is.na(level)) {
      return(call("is.na", value))
    }
    as_text <- function() call("==", lazy_text(table, column), lazy_string(table, level))
    switch(found,
      logical = if (level %in% c("FALSE", "TRUE")) call("==", value, as.logical(level)),
      numeric = equals_level(table, column, level),
      untyped = Reduce(\(a, b) call("|", a, b), c(equals_level(table, column, level), as_text())),
      as_text()
    )
  })
}

# factor() names a number by its first 15 digits, unless it is whole and has more.
equals_level <- function(table, column, level) {
  number <- suppressWarnings(as.numeric(level))
  if (grepl("^-?[1-9][0-9]{15,}$", level)) {
    if (abs(number) >= 2^53) refuse_lazy_term(column)
  } else if (is.na(number) || !level %in% c(as.character(number), sprintf("%.0f", number))) {
    return(NULL)
  } else if (is.finite(number) && number != 0) {
    # Half a unit of the 15th digit, and a little more for rounding.
    tolerance <- 0.6 * 10^(floor(log10(abs(number))) - 14)
    distance <- call("abs", call("-", lazy_number(table, column), lazy_constant(table, number)))
    return(call("<=", distance, lazy_constant(table, tolerance)))
  }
  call("==", lazy_number(table, column), if (is.finite(number)) lazy_constant(table, number) else number)
}
