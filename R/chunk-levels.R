# The levels of the factors of data that are read in chunks.

most_chunked_levels <- 10000L

# Replaces each categorical variable by a factor of all its levels, which takes a pass of its own.
with_all_levels <- function(variables, first, source, plan) {
  is_categorical <- vapply(variables, column_kind, "") == "categorical" & used_variables(plan$terms)
  if (!any(is_categorical)) {
    return(variables)
  }
  plan$categorical <- which(is_categorical)
  found <- reduce_source(source, "chunk_levels", plan, function(a, b) {
    list(
      rows = a$rows + b$rows, declared = Map(union, a$declared, b$declared),
      seen = check_level_count(Map(union, a$seen, b$seen))
    )
  })
  for (k in seq_along(plan$categorical)) {
    position <- plan$categorical[k]
    call <- attr(plan$terms, "variables")[[position + 1L]]
    seen <- found$seen[[k]]
    if (is.name(call) && is.character(variables[[position]])) {
      check_text(seen, names(variables)[position], rows = found$rows)
    }
    # Levels that R would have sorted are sorted again; declared ones keep their order.
    inner <- if (rlang::is_call(call, factor_functions, n = 1L)) call[[2L]] else call
    inner <- eval(inner, first, environment(plan$terms))
    levels <- if (is.factor(inner)) {
      intersect(found$declared[[k]], seen)
    } else {
      seen[order(if (is.numeric(inner)) as.numeric(seen) else seen)]
    }
    variables[[position]] <- factor(levels, levels, ordered = is.ordered(variables[[position]]))
  }
  variables
}

chunk_levels <- function(plan, chunk) {
  if (nrow(chunk) == 0L) {
    return(NULL)
  }
  kept <- prepare_chunk(plan, chunk)
  variables <- kept$variables[plan$categorical]
  seen <- lapply(variables, function(values) as.character(unique(values[!is.na(values)])))
  list(rows = as.double(length(kept$row_names)), declared = lapply(variables, levels), seen = check_level_count(seen))
}

check_level_count <- function(seen) {
  worst <- which.max(lengths(seen))
  if (length(seen[[worst]]) > most_chunked_levels) {
    check_text(seen[[worst]], names(seen)[worst], rows = Inf)
    abort(
      "data", "Column `%s` has more than %d different values, too many for data read in chunks. Is it an identifier?",
      names(seen)[worst], most_chunked_levels
    )
  }
  seen
}
