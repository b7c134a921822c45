# The levels of the factors of data that are read in chunks, which take a pass of their own.

# A fold's summary of so many dummy columns already takes 800 MB.
max_chunked_levels <- 10000L

# The task of that pass. It also lists what the split needs to know.
list_labels <- function(pipeline, chunk, before) {
  kept <- prepare_chunk(pipeline, chunk)
  listing <- split_listing(pipeline)
  seen <- lapply(kept$variables[pipeline$categorical], function(values) as.character(unique(values[!is.na(values)])))
  c(row_counts(kept), list(
    seen = check_level_count(seen),
    declared = lapply(pipeline$categorical, function(position) levels(level_source(pipeline, position, kept$columns))),
    listed = if (!is.null(listing)) listing$of_chunk(pipeline, kept, before)
  ))
}

# The values that decide the order of a variable's levels: for factor(x), those of x.
level_source <- function(pipeline, position, columns) {
  call <- attr(pipeline$terms, "variables")[[position + 1L]]
  if (is.call(call) && function_name(call) %in% factor_functions) {
    arguments <- match_rowwise(call)
    if (is.null(arguments[["levels"]])) call <- arguments$x
  }
  eval(call, columns, environment(pipeline$terms))
}

# Adds a factor of all its levels for each categorical variable.
add_levels <- function(pipeline, total) {
  pipeline$factors <- list()
  for (k in seq_along(pipeline$categorical)) {
    position <- pipeline$categorical[k]
    values <- pipeline$variables[[position]]
    name <- names(pipeline$variables)[position]
    seen <- total$seen[[k]]
    if (is.name(attr(pipeline$terms, "variables")[[position + 1L]]) && is.character(values)) {
      check_text(seen, name, rows = total$kept)
    }
    source <- suppressWarnings(level_source(pipeline, position, pipeline$example))
    levels <- order_levels(seen, total$declared[[k]], source, name)
    whole <- factor(levels, levels, exclude = NULL, ordered = is.ordered(values))
    if (identical(levels, levels(values))) attr(whole, "contrasts") <- attr(values, "contrasts")
    pipeline$factors[[k]] <- whole
  }
  pipeline
}

# Levels that R would have sorted are sorted again; declared ones keep their order.
order_levels <- function(seen, declared, source, name) {
  if (is.factor(source)) {
    return(intersect(c(declared, seen[!is.na(seen)], NA), seen))
  }
  keys <- if (is.numeric(source) || inherits(source, "difftime")) as.numeric(seen) else seen
  # A number can be written differently as an integer and as a double. Before R 4.3, how a time is written also
  # depends on the other times in its chunk.
  has_duplicates <- is.numeric(keys) && anyDuplicated(keys[which(abs(keys) <= .Machine$integer.max)]) > 0L
  if (has_duplicates || (inherits(source, "POSIXt") && getRversion() < "4.3")) {
    abort("data", "The labels of `%s` depend on the chunk. Add it to the data as a column of text.", name)
  }
  seen[order(keys, seen)]
}

check_level_count <- function(seen) {
  for (k in which(lengths(seen) > max_chunked_levels)) {
    check_text(seen[[k]], names(seen)[k], rows = Inf)
    abort(
      "data", "Column `%s` has more than %d different values, too many for data read in chunks. Is it an identifier?",
      names(seen)[k], max_chunked_levels
    )
  }
  seen
}
