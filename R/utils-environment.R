# A saved fit must not include its caller's environment, or data that do.call() put into its call.

# A new environment with only the local and global objects that `expr` mentions.
minimal_environment <- function(expr, env, skip = character(), given = list(), seen = list()) {
  top <- topenv(env, NULL)
  names <- all.names(expr, unique = TRUE)
  names <- names[!names %in% skip]
  if (length(names) == 0L) {
    return(top)
  }
  kept <- list()
  while (length(names) > 0L && !isNamespace(env) && !identical(env, baseenv()) && !identical(env, emptyenv())) {
    here <- names[rlang::env_has(env, names)]
    for (name in here) kept[name] <- list(tryCatch(env[[name]], error = function(error) NULL))
    names <- setdiff(names, here)
    env <- if (identical(env, globalenv())) emptyenv() else parent.env(env)
  }
  kept[names(given)] <- given
  kept <- Filter(Negate(is.null), kept)
  if (length(kept) == 0L) top else list2env(lapply(kept, with_minimal_environment, seen), parent = top)
}

with_minimal_environment <- function(value, seen) {
  if (typeof(value) != "closure" || isNamespace(environment(value))) {
    return(value)
  }
  if (any(vapply(seen, identical, NA, value))) {
    return(value)
  }
  copy <- utils::removeSource(value)
  mentioned <- as.call(c(quote(`{`), formals(copy), body(copy)))
  environment(copy) <- minimal_environment(
    mentioned, environment(value), names(formals(copy)), seen = c(seen, value)
  )
  copy
}

# A longer vector in a call is data rather than a setting, and would not be worth printing.
max_inlined_length <- 20L

# Replaces inlined objects by placeholders, and formulas by their bare expressions.
strip_call <- function(call) {
  for (k in seq_along(call)) {
    if (inherits(call[[k]], "quosure")) call[k] <- list(rlang::quo_squash(call[[k]]))
    if (is.name(call[[k]]) || is.null(call[[k]])) next
    part <- call[[k]]
    head <- if (is.call(part)) part[[1L]]
    if (identical(head, quote(`~`))) {
      attributes(part) <- NULL
      call[[k]] <- part
    } else if (identical(head, quote(`function`))) {
      call[[k]] <- as.call(as.list(part)[1:3])
    } else if (is.call(part)) {
      call[[k]] <- strip_call(part)
    } else if (!is.atomic(part) || length(part) > max_inlined_length) {
      call[[k]] <- as.name(sprintf("<%s>", class(part)[1L]))
    }
  }
  call
}
