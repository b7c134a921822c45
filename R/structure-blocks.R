# The blocks of a design's columns.

# For columns that are in no listed block.
other_block <- "other"

# Each column's block, as a factor. A list of penalty matrices without `blocks` is named by terms.
match_blocks <- function(structure, design) {
  blocks <- structure$blocks %||% sapply(names(structure$matrices), identity, simplify = FALSE)
  count <- length(design$data$names)
  if (!is.list(blocks)) {
    labels <- if (is.factor(blocks)) levels(droplevels(blocks)) else unique(as.character(blocks))
    codes <- match_by_column(stats::setNames(match(blocks, labels), names(blocks)), design, "blocks", NA_integer_)
  } else {
    labels <- as.character(names(blocks))
    argument <- if (is.null(structure$blocks)) "penalty.matrix" else "blocks"
    members <- lapply(blocks, match_column_set, design, argument)
    if (any(lengths(members) == 0L)) abort("argument", "Block `%s` has no column.", labels[lengths(members) == 0L][1L])
    listed <- unlist(members, use.names = FALSE)
    if (anyDuplicated(listed)) {
      abort("argument", "%s is in more than one block.", column_label(design$data, listed[duplicated(listed)][1L]))
    }
    codes <- replace(rep(NA_integer_, count), listed, rep(seq_along(members), lengths(members)))
  }
  shared <- intersect(labels, names(structure$kernels))
  if (length(shared) > 0L) abort("argument", "A block and a kernel must not share the name %s.", quoted(shared))
  is_listed <- !is.na(codes)
  rest <- if (length(labels) == 0L) "predictors" else other_block
  labels <- c(labels, utils::tail(make.unique(c(names(structure$kernels), labels, rest)), 1L))
  list(
    of = droplevels(factor(replace(codes, !is_listed, length(labels)), seq_along(labels), labels)),
    is_listed = is_listed
  )
}

# The factors of the `columns` and of the `kernels`. `penalty.factor` may name blocks, as well as columns and terms.
match_block_factors <- function(penalty, design, blocks, defaults) {
  given <- penalty$factors
  kernels <- names(penalty$structure$kernels)
  is_block <- (names(given) %||% rep(NA, length(given))) %in% c(levels(blocks), kernels)
  if (identical(names(given), design$data$names)) is_block[] <- FALSE
  of_block <- function(names, default) unname(ifelse(names %in% names(given)[is_block], given[names], default))
  columns <- of_block(as.character(blocks), defaults)
  if (any(!is_block)) {
    own <- match_by_column(given[!is_block], design, "penalty.factor", NA)
    columns <- ifelse(is.na(own), columns, own)
  }
  list(
    columns = replace(as.double(columns), match_column_set(penalty$exclude, design, "exclude"), Inf),
    kernels = as.double(of_block(kernels, 1))
  )
}

# The blocks that have a penalised column, with each column's number among them; 1 for any other column.
penalised_blocks <- function(blocks, factors) {
  is_penalised <- factors > 0 & is.finite(factors)
  names <- levels(droplevels(blocks[is_penalised]))
  list(names = names, of = match(blocks, names, nomatch = 1L), labels = blocks)
}
