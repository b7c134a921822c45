# The levels of the factors of data that are read in chunks, which take a pass of their own.

most_chunked_levels <- 10000L

# The task of that pass. It lists the labels of `groups` too.
list_labels <- function(plan, chunk, before) {
  kept <- prepare_chunk(plan, chunk)
  seen <- lapply(kept$variables[plan$categorical], function(values) as.character(unique(values[!is.na(values)])))
  c(row_counts(kept), list(
    seen = check_level_count(seen),
    declared = lapply(plan$categorical, function(position) levels(level_source(plan, position, kept$columns))),
    groups = if (!is.null(kept$extras$groups)) list_groups(fold_labels(kept, "groups", before), plan$nfolds)
  ))
}

# The values that decide the order of a variable's levels: for factor(x), those of x.
level_source <- function(plan, position, columns) {
  call <- attr(plan$terms, "variables")[[position + 1L]]
  if (is.call(call) && function_name(call) %in% factor_functions) {
    arguments <- match_rowwise(call)
    if (is.null(arguments[["levels"]])) call <- arguments$x
  }
  eval(call, columns, environment(plan$terms))
}

# Adds a factor of all its levels for each categorical variable.
add_levels <- function(plan, total) {
  plan$factors <- list()
  for (k in seq_along(plan$categorical)) {
    position <- plan$categorical[k]
    values <- plan$variables[[position]]
    name <- names(plan$variables)[position]
    seen <- total$seen[[k]]
    if (is.name(attr(plan$terms, "variables")[[position + 1L]]) && is.character(values)) {
      check_text(seen, name, rows = total$kept)
    }
    source <- suppressWarnings(level_source(plan, position, plan$example))
    levels <- order_levels(seen, total$declared[[k]], source, name)
    whole <- factor(levels, levels, exclude = NULL, ordered = is.ordered(values))
    if (identical(levels, levels(values))) attr(whole, "contrasts") <- attr(values, "contrasts")
    plan$factors[[k]] <- whole
  }
  plan
}

# Levels that R would have sorted are sorted again; declared ones keep their order.
order_levels <- function(seen, declared, source, name) {
  if (is.factor(source)) {
    return(intersect(c(declared, seen[!is.na(seen)], NA), seen))
  }
  keys <- if (is.numeric(source) || inherits(source, "difftime")) as.numeric(seen) else seen
  # An integer and its double can differ as text. So, before R 4.3, can one time among different others.
  has_twins <- is.numeric(keys) && anyDuplicated(keys[which(abs(keys) <= .Machine$integer.max)]) > 0L
  if (has_twins || (inherits(source, "POSIXt") && getRversion() < "4.3")) {
    abort("data", "The labels of `%s` depend on the chunk. Add it to the data as a column of text.", name)
  }
  seen[order(keys, seen)]
}

check_level_count <- function(seen) {
  for (k in which(lengths(seen) > most_chunked_levels)) {
    check_text(seen[[k]], names(seen)[k], rows = Inf)
    abort(
      "data", "Column `%s` has more than %d different values, too many for data read in chunks. Is it an identifier?",
      names(seen)[k], most_chunked_levels
    )
  }
  seen
}
