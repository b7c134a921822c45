# Designs from data that are read in chunks. In place of rows they hold a summary for each fold.
#
# A plan is all that is needed to turn a chunk into summaries, here or on a Spark executor.

most_chunked_levels <- 10000L
most_chunked_folds <- 1000L
draw_column <- "(draw)"

chunked_design <- function(formula, source, extras, na_action, args) {
  plan <- new_plan(formula, source, extras, na_action, args)
  first <- first_chunk(source, plan)
  plan$kinds <- vapply(first, column_kind, "")
  for (term in as.list(attr(plan$terms, "variables"))[-1L]) check_rowwise(term, first, environment(plan$terms))
  for (extra in plan$extras) check_rowwise(rlang::quo_get_expr(extra), first, rlang::quo_get_env(extra))
  variables <- prepare_chunk(plan, first)$variables
  response <- names(variables)[1L]
  read_numbers(variables[[1L]], response)
  attr(plan$terms, "predvars") <- prediction_calls(plan$terms, variables)
  plan$blueprint <- new_blueprint(
    plan$terms, with_all_levels(variables, first, source, plan), first, 1L, NULL, args$contrasts
  )
  coded <- code_columns(plan$blueprint, variables, list(), NROW(variables[[1L]]))

  plan$nfolds <- chunked_nfolds(args)
  plan$draws_folds <- plan$nfolds > 1L && !any(c("foldid", "groups") %in% names(extras))
  if (plan$nfolds > 1L && is.null(extras$foldid)) plan$seed <- sample.int(.Machine$integer.max, 1L)
  predictors <- length(coded$names)
  total <- reduce_source(source, "summarise_chunk", plan, function(a, b) merge_totals(a, b, predictors))
  if (length(total$summaries) == 0L) abort("data", "The data must have a complete row of positive weight.")
  list(
    data = list(names = coded$names, y = variables[[1L]]),
    blueprint = c(plan$blueprint, list(term_of = coded$term_of, formula = bare_formula(plan$blueprint$terms))),
    extras = extras,
    summaries = total$summaries,
    summary = engine_merge(total$summaries, predictors),
    log_weights = total$log_weights,
    na.action = if (total$dropped > 0) structure(total$dropped, class = "ridge_dropped"),
    response = response,
    intercept = attr(plan$terms, "intercept") == 1L
  )
}

#' @export
naprint.ridge_dropped <- function(x, ...) {
  paste(counted(unclass(x), "observation"), "deleted due to missingness")
}

# Refuses, before any reading, what a summary cannot give.
check_chunked_request <- function(args) {
  family <- check_family(args$family)$name
  if (!is_least_squares(list(family = family))) {
    abort(
      "argument", "Data that are read in chunks can be fitted only as gaussian, not as %s. Collect them first.", family
    )
  }
  impossible <- c(
    "`sparse = TRUE`" = args$sparse, "`keep = TRUE`" = isTRUE(args$keep), "`repeats`" = isTRUE(args$repeats > 1),
    "`method = \"loo\"`" = identical(args$method, "loo"),
    "`type.measure = \"mae\"`" = identical(args$type.measure, "mae")
  )
  if (any(impossible)) {
    abort(
      "needs_rows", "%s needs rows in memory. Data read in chunks have k-fold squared error, GCV and REML.",
      names(impossible)[impossible][1L]
    )
  }
}

new_plan <- function(formula, source, extras, na_action, args) {
  if (length(source$names) == 0L) abort("data", "The data must have at least one row, but have none.")
  terms <- expand_formula(formula, stats::setNames(as.list(source$names), source$names), NULL)
  if (!args$intercept) attr(terms, "intercept") <- 0L
  environment(terms) <- lean_environment(attr(terms, "variables"), environment(terms), source$names)
  extras <- lapply(Filter(Negate(rlang::quo_is_null), extras), function(extra) {
    expr <- rlang::quo_squash(extra)
    rlang::new_quosure(expr, lean_environment(expr, rlang::quo_get_env(extra), source$names))
  })
  mentioned <- unlist(lapply(c(attr(terms, "variables"), extras), all.vars))
  columns <- source$names[source$names %in% mentioned]
  if (length(columns) == 0L) abort("data", "`data` has none of the formula's columns.")
  list(
    terms = terms, extras = extras, na_action = na_action, columns = columns, draws_folds = FALSE,
    threads = args$threads
  )
}

chunked_nfolds <- function(args) {
  if (is.null(args$method) || check_choice(args$method, "method", families$gaussian$methods) != "kfold") {
    return(1L)
  }
  if (all(c("foldid", "groups") %in% names(args$call))) abort("argument", "Give `foldid` or `groups`, not both.")
  check_count(args$nfolds, "nfolds", least = 2L, most = most_chunked_folds)
}

# The columns of the first chunk that has a complete row, and so shows their types.
first_chunk <- function(source, plan) {
  first <- NULL
  source$each(plan$columns, function(chunk) {
    check_columns_present(plan$columns, names(chunk), "data")
    columns <- frame_columns(chunk)[plan$columns]
    if (any(stats::complete.cases(columns))) first <<- columns
    is.null(first)
  })
  first %||% abort("data", "The data must have a complete row, but have none.")
}

# The chunk's variables and other arguments, after `subset` and `na.action`.
prepare_chunk <- function(plan, chunk) {
  check_columns_present(plan$columns, names(chunk), "data")
  chunk <- frame_columns(chunk)
  columns <- restore_kinds(chunk[plan$columns], plan$kinds, "a later chunk")
  rows <- NROW(columns[[1L]])
  extras <- evaluate_extras(plan$extras, columns, rows)
  extras$draw <- chunk[[draw_column]]
  parts <- list(variables = evaluate_variables(plan$terms, columns, rows), hidden = list(), extras = extras)
  keep_rows(parts, seq_len(rows), plan$na_action, plan$terms, may_empty = TRUE)
}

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

summarise_chunk <- function(plan, chunk) {
  if (nrow(chunk) == 0L) {
    return(NULL)
  }
  kept <- prepare_chunk(plan, chunk)
  rows <- length(kept$row_names)
  weights <- if (rows > 0L && !is.null(kept$extras$weights)) check_numbers(kept$extras$weights, "weights", least = 0)
  result <- list(
    summaries = list(), dropped = as.double(length(kept$na.action)), log_weights = sum_log_weights(weights)
  )
  if (rows == 0L || identical(max(weights %||% 1), 0)) {
    return(result)
  }
  data <- code_columns(plan$blueprint, kept$variables, list(), rows)
  data$y <- kept$variables[[1L]]
  data$offset <- check_offset(add_offsets(c(kept$variables[attr(plan$terms, "offset")], kept$extras["offset"])))
  data$weights <- weights
  folds <- chunk_folds(plan, kept$extras, rows)
  result$summaries <- engine_summarise(data, folds$numbers, plan$threads)
  has_weight <- tabulate(if (is.null(weights)) folds$numbers else folds$numbers[weights > 0], length(folds$labels)) > 0L
  names(result$summaries) <- folds$labels[has_weight]
  result
}

# Each row's fold, as a number into `labels`.
chunk_folds <- function(plan, extras, rows) {
  given <- extras$foldid %||% extras$groups
  if (is.null(given)) {
    count <- plan$nfolds
    numbers <- if (!is.null(extras$draw)) {
      as.integer(extras$draw * count) + 1L
    } else if (count > 1L) {
      sample(rep_len(sample.int(count), rows))
    } else {
      rep(1L, rows)
    }
    return(list(numbers = numbers, labels = seq_len(count)))
  }
  as_labels(given, if (is.null(extras$foldid)) "groups" else "foldid")
  distinct <- unique(given)
  labels <- if (is.numeric(distinct)) sprintf("%.17g", as.double(distinct)) else enc2utf8(as.character(distinct))
  if (is.null(extras$foldid)) {
    return(
      list(
        numbers = engine_hash_folds(labels, plan$seed, plan$nfolds)[match(given, distinct)],
        labels = seq_len(plan$nfolds)
      )
    )
  }
  list(numbers = match(given, distinct), labels = check_fold_count(labels))
}

check_fold_count <- function(labels) {
  if (length(labels) > most_chunked_folds) {
    abort("argument", "`foldid` must have at most %d labels for data that are read in chunks.", most_chunked_folds)
  }
  labels
}

merge_totals <- function(total, part, predictors) {
  for (label in names(part$summaries)) {
    both <- c(total$summaries[names(total$summaries) == label], part$summaries[label])
    total$summaries[[label]] <- if (length(both) == 1L) both[[1L]] else engine_merge(both, predictors)
  }
  check_fold_count(total$summaries)
  total$dropped <- total$dropped + part$dropped
  total$log_weights <- total$log_weights + part$log_weights
  total
}
