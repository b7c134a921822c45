# Text columns that would silently become a dummy for every value.

missing_codes <- c(
  "n/a", "na", "nan", "null", "none", "missing", "nd", "n.a.", "n.d.", "s/d", "-", "--", ".", "?",
  "#n/a", "#value!", "#div/0!", "#null!"
)
number_pattern <- paste0(
  "^[-+\u2212(<>]? ?[$\u20ac\u00a3]? ?[.,]?[0-9][0-9.,' \u00a0\u202f]*",
  "([eE][-+]?[0-9]+)? ?[%)$\u20ac\u00a3]?$"
)

# Text holds numbers if this share of its distinct values look like numbers, which allows for a few typing errors.
numeric_share <- 0.8

# Text is an identifier if more than this share of its rows have different values. Very few rows can do so by chance.
identifier_share <- 0.8
min_identifier_rows <- 5L

# Up to so many levels are plausible as categories, whatever they look like.
max_plausible_levels <- 20L

# Checks the variables that the formula uses as they are. A column inside factor(), or any other
# call, is the user's own decision.
check_text_variables <- function(terms, variables, is_used) {
  for (k in seq_along(variables)) {
    values <- variables[[k]]
    is_text <- !is.double(values) && (is.character(values) || is.factor(values))
    if (is_text && isTRUE(is_used[k]) && is.name(attr(terms, "variables")[[k + 1L]])) {
      check_text(values, names(variables)[k])
    }
  }
}

# With `needs_numbers`, any text that is present is refused. `rows` is the column's length, where
# `values` are only its distinct values.
check_text <- function(values, name, needs_numbers = FALSE, rows = sum(values %in% raw)) {
  raw <- if (is.factor(values)) levels(values) else unique(as.vector(values))
  raw <- raw[!is.na(raw)]
  trimmed <- trimws(iconv(enc2utf8(raw), "UTF-8", "UTF-8", sub = "byte"), whitespace = "[\\h\\v]")
  raw <- raw[nzchar(trimmed)]
  trimmed <- trimmed[nzchar(trimmed)]
  is_missing_code <- tolower(trimmed) %in% missing_codes
  is_number <- grepl(number_pattern, trimmed, perl = TRUE)
  is_code <- all(grepl("^[0-9]+$", trimmed))
  is_numeric <- any(is_number) && sum(is_number) >= numeric_share * sum(!is_missing_code)
  if (needs_numbers) {
    is_parsed <- !is.na(suppressWarnings(as.numeric(trimmed)))
    if (!all(is_parsed)) refuse_numbers_as_text(trimmed, is_number, name, "")
    return(invisible())
  }
  if (is.factor(values)) {
    # A factor was asked for, unless stringsAsFactors made it out of badly read numbers.
    is_numeric <- is_numeric && length(raw) > min(max_plausible_levels, length(values) / 2) &&
      anyNA(suppressWarnings(as.numeric(trimmed)))
  }
  hint <- sprintf(" To use it as categories, write `factor(%s)`.", backticked(name))
  if (is_numeric && !is_code) refuse_numbers_as_text(trimmed, is_number, name, hint)
  if (is.character(values)) check_categories(raw, trimmed, rows, name, hint)
}

refuse_numbers_as_text <- function(values, is_number, name, hint) {
  unparsed <- is.na(suppressWarnings(as.numeric(values)))
  example <- c(values[unparsed & is_number], values[unparsed], values)[1L]
  cause <- if (!any(is_number)) {
    abort("data", "Column `%s` must be numeric, but holds text such as \"%s\".", name, example)
  } else if (!any(unparsed)) {
    "Convert it with `as.numeric()`."
  } else if (!any(unparsed & is_number)) {
    "If that marks a missing value, list it in `na.strings` when reading the file."
  } else if (all(grepl("^[-+]?[0-9]*,[0-9]+$", values[unparsed & is_number])) &&
               !all(grepl(",[0-9]{3}$", values[unparsed & is_number]))) {
    "The likely cause is a decimal comma: read the file with `dec = \",\"` or `read.csv2()`."
  } else {
    "The likely cause is a thousands separator, a decimal comma or a unit sign: parse it first."
  }
  abort("data", "Column `%s` holds numbers as text, such as \"%s\". %s%s", name, example, cause, hint)
}

check_categories <- function(raw, trimmed, rows, name, hint) {
  if (rows >= min_identifier_rows && length(raw) > identifier_share * rows) {
    abort(
      "data", paste(
        "Column `%s` looks like an identifier: it has %d different values in %d rows, such as",
        "\"%s\". Leave it out, as in `y ~ . - %s`.%s"
      ),
      name, length(raw), rows, trimmed[1L], backticked(name), hint
    )
  }
  duplicate <- anyDuplicated(trimmed)
  if (duplicate > 0L) {
    abort(
      "data", "Column `%s` has values that differ only by spaces: %s. Use `trimws()`.%s",
      name, quoted(raw[trimmed == trimmed[duplicate]], "\""), hint
    )
  }
}

# read.csv() gives "" for an empty text cell, where readr and readxl give NA.
blank_as_missing <- function(columns) {
  for (k in seq_along(columns)) {
    if (!is.character(columns[[k]])) next
    blank <- grep("^\\s*$", unique(columns[[k]]), value = TRUE, useBytes = TRUE)
    if (length(blank) > 0L) columns[[k]][columns[[k]] %in% blank] <- NA
  }
  columns
}
