# A penalty matrix, a target and a kernel are each a change of coordinates, after which the penalty is plain ridge.
#
# The engine fits a `working` design. Its columns are those that stay `plain`; then, for each of the `groups` of columns
# that a matrix couples, those times their `transform`; and then each of the `kernels`' features. The `target` is in its
# offset. These make up a `map`. A fit holds the map and the working fit, which is an ordinary one, and shows that fit's
# coefficients in the user's own coordinates; see R/model-working.R.

# The design that the engine fits, with its penalty `factors`, its `unscaled` columns and its `blocks`. If its columns
# are not the user's, it also has the `map`, and the `original` design.
structured_design <- function(spec, design) {
  structure <- spec$penalty$structure
  if (is.null(structure)) {
    return(c(design, list(factors = match_penalty_factors(spec$penalty, design))))
  }
  blocks <- match_blocks(structure, design)
  parts <- match_matrices(structure$matrices, design, blocks$of)
  target <- if (!is.null(structure$target)) match_target(structure$target, design)
  # Beside a kernel, a column is penalised only if some argument says how.
  is_penalised <- is.null(structure$kernels) | blocks$is_listed
  if (!is.null(target)) is_penalised[rowSums(abs(target)) > 0] <- TRUE
  is_penalised[unlist(lapply(parts, `[[`, "columns"))] <- TRUE
  factors <- match_block_factors(spec$penalty, design, blocks$of, as.double(is_penalised))
  if (length(parts) + length(target) + length(structure$kernels) == 0L) {
    return(c(design, list(factors = factors$columns, blocks = penalised_blocks(blocks$of, factors$columns))))
  }
  design$is_centred <- design$intercept || !design$family$has_intercept
  design$moments <- design$summary %||% summarise_columns(design, spec$threads)
  parts <- lapply(parts, decompose_penalty, factors$columns, design)
  groups <- Filter(\(part) !is.null(part$transform), parts)
  roots <- Map(kernel_root, structure$kernels, matrix_labels(structure$kernels, "kernel"), list(design))
  map <- list(
    count = length(blocks$of), plain = setdiff(seq_along(blocks$of), unlist(lapply(groups, `[[`, "coupled"))),
    groups = lapply(groups, `[`, c("coupled", "transform")), target = target, kernels = roots
  )
  for (name in names(roots)[spec$keeps_data]) {
    if (!is.null(roots[[name]]$names)) map$kernels[[name]]$matrix <- named_square(structure$kernels[[name]])
  }
  working <- working_design(design, map)
  c(working, working_penalty(map, parts, groups, factors, blocks$of), list(map = map, original = design))
}

named_square <- function(value) {
  names <- rep(list(matrix_names(value)), 2L)
  if (identical(unname(dimnames(value)), names)) value else `dimnames<-`(value, names)
}

# A row for each column, and a column for each output.
match_target <- function(target, design) {
  outputs <- design$data$outputs
  count <- max(length(outputs), 1L)
  if (ncol(target) != count && (ncol(target) > 1L || !is.null(design$data$levels))) {
    abort("argument", "`target` must have %s of slopes, not %d.", counted(count, "column"), ncol(target))
  }
  if (setequal(colnames(target), outputs) && !anyDuplicated(outputs) && count > 1L) target <- target[, outputs]
  # So that the coefficients of another fit serve as they are.
  if (!is.null(rownames(target))) target <- target[rownames(target) != "(Intercept)", , drop = FALSE]
  of_output <- \(k) match_by_column(stats::setNames(target[, k], rownames(target)), design, "target", 0)
  matrix(
    vapply(seq_len(ncol(target)), of_output, numeric(length(design$data$names))), ncol = ncol(target)
  )[, rep_len(seq_len(ncol(target)), count), drop = FALSE]
}

# The moments of the user's own columns. This pass also finds any value that is not finite.
summarise_columns <- function(design, threads) {
  data <- design$data
  if (!design$family$is_least_squares) data[c("y", "offset")] <- list(numeric(data$x$nrow), NULL)
  engine_summarise(data, rep(1L, data$x$nrow), threads, "diagonal")[[1L]]
}

kernel_widths <- function(map) vapply(map$kernels, \(root) ncol(root$features), 0L)

working_penalty <- function(map, parts, groups, factors, blocks) {
  own <- factors$columns
  for (part in parts) own[part$plain] <- part$diagonal
  widths <- kernel_widths(map)
  labels <- c(
    as.character(blocks[map$plain]),
    unlist(lapply(groups, \(group) rep(as.character(blocks[group$coupled[1L]]), length(group$factors)))),
    rep(names(widths), widths)
  )
  all <- c(own[map$plain], unlist(lapply(groups, `[[`, "factors")), rep(factors$kernels, widths))
  is_scaled <- !map$plain %in% unlist(lapply(parts, `[[`, "plain"))
  list(
    factors = all, unscaled = setdiff(seq_along(all), which(is_scaled)),
    blocks = penalised_blocks(factor(labels, c(levels(blocks), names(widths))), all)
  )
}

working_design <- function(design, map) {
  data <- design$data
  of_group <- function(group) {
    rep(sprintf("%s and the columns penalised with it", data$names[group$coupled[1L]]), ncol(group$transform))
  }
  design$data$names <- c(
    data$names[map$plain], unlist(lapply(map$groups, of_group)), rep(names(map$kernels), kernel_widths(map))
  )
  if (length(design$data$names) == 0L) refuse_no_predictors()
  if (is.null(design$summary)) {
    design$data$x <- working_columns(map, data)
    if (!is.null(map$target)) {
      shift <- engine_predict(data$x, numeric(ncol(map$target)), map$target)
      design$data$offset <- drop(replace(shift, !is.finite(shift), 0)) + (data$offset %||% 0)
    }
  } else {
    design$summary <- working_summary(design$summary, map)
    design$resampling$summaries <- lapply(design$resampling$summaries, working_summary, map)
  }
  design
}

# The working columns of some rows. New rows have their kernels' `features`; the fit's own are in the map.
working_columns <- function(map, rows) {
  transformed <- function(group) {
    engine_predict(select_columns(rows$x, group$coupled), numeric(ncol(group$transform)), group$transform)
  }
  added <- c(lapply(map$groups, transformed), features_of(map, rows))
  if (length(added) == 0L) rows$x else append_columns(select_columns(rows$x, map$plain), unname(added))
}

features_of <- function(map, rows) {
  if (is.null(rows[["features"]])) lapply(map$kernels, `[[`, "features") else list(rows$features)
}

# For data in chunks: a factor of the working columns, and of the responses less the target's part.
working_summary <- function(summary, map) {
  units <- summary$units
  responses <- seq_along(units)[-seq_len(map$count)]
  of_group <- function(group) {
    weights <- matrix(0, length(units), ncol(group$transform))
    weights[group$coupled, ] <- group$transform
    weights
  }
  of_responses <- rbind(-(map$target %||% matrix(0, map$count, length(responses))), diag(length(responses)))
  weights <- do.call(
    cbind, c(lapply(map$groups, of_group), list(times_columns(of_responses, units[responses])))
  ) / units
  scatter <- product(summary$scatter, weights)
  squares <- colSums(scatter^2)
  means <- crossprod(weights, summary$moments[, 1:2])
  # The least and greatest values serve only to tell a constant column.
  ends <- rowSums(means) + outer(sqrt(squares / summary$weight), c(-1, 1))
  summary$scatter <- cbind(summary$scatter[, map$plain, drop = FALSE], scatter)
  summary$moments <- rbind(summary$moments[map$plain, , drop = FALSE], cbind(means, squares, ends, deparse.level = 0L))
  summary$units <- c(units[map$plain], rep(1, ncol(weights) - length(responses)), units[responses])
  summary
}
