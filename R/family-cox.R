# Survival times, and the special terms of a Cox formula.

read_survival <- function(y, name, design) {
  if (!setequal(colnames(y), c("time", "status")) || (attr(y, "type") %||% "right") != "right") {
    abort(
      "data", "`%s` must be a right-censored `survival::Surv(time, status)`, not %s.", name,
      attr(y, "type") %||% describe(y)
    )
  }
  strata <- c(design$strata, if (!is.null(attr(y, "strata"))) list(attr(y, "strata")))
  y <- matrix(as.double(unclass(y)[, c("time", "status")]), ncol = 2L)
  bad <- which(!is.finite(y[, 1L]) | !y[, 2L] %in% 0:1)[1L]
  if (!is.na(bad)) abort("data", "`%s` must have a finite time and a status of 0 or 1, but row %d does not.", name, bad)
  if (sum(y[, 2L] * (design$data$weights %||% 1)) == 0) abort("data", "`%s` must have at least one event.", name)
  for (stratum in strata) check_length(stratum, "strata", nrow(y))
  used <- positive_rows(design$data)
  y[used, 1L] <- merge_near_ties(y[used, 1L])
  list(y = cbind(y, Reduce(cross_strata, strata, 1)))
}

# Times that differ only by rounding are ties, and take the least of their run. The tolerance is coxph()'s:
# relative to the mean time, or absolute if that is larger. Alone, it would merge days 1 and 2 beside one
# huge time, and all times in a tiny unit. So ties must also share five digits, or both be practically zero.
merge_near_ties <- function(times) {
  distinct <- sort(unique(times))
  size <- mean(abs(distinct))
  gaps <- diff(distinct)
  is_apart <- gaps > sqrt(.Machine$double.eps) * max(size, 1) | gaps > 1e-5 * abs(distinct[-1L]) + 1e-12 * min(size, 1)
  if (all(is_apart)) {
    return(times)
  }
  starts <- distinct[c(TRUE, is_apart)]
  starts[findInterval(times, starts)]
}

# Numbers each pair by its codes: pasted labels can collide, as "1" with "1.1" and "1.1" with "1" do.
cross_strata <- function(codes, stratum) {
  own <- as_labels(stratum, "strata")
  own <- match(own, unique(own))
  pairs <- (codes - 1) * max(own) + own
  match(pairs, unique(pairs))
}

# The columns that are constant within every stratum. The likelihood does not depend on their slopes, so any
# penalty makes those 0, and that is their limit at `lambda = 0` too.
stratum_columns <- function(data) {
  rows <- seq_len(data$x$nrow)[positive_rows(data)]
  strata <- data$y[rows, 3L]
  if (all(strata == strata[1L])) {
    return(integer())
  }
  x <- if (is.null(data$x$sparse)) columns_as_matrix(data$x) else columns_as_sparse(data$x)
  differences <- abs(x[rows, , drop = FALSE] - x[rows[match(strata, strata)], , drop = FALSE])
  which(as.vector(rep(1, length(rows)) %*% differences) == 0)
}

# Takes strata() out of a Cox model's terms. Its variables stay, so that rows are dropped in step.
split_strata <- function(terms) {
  calls <- as.list(attr(terms, "variables"))[-1L]
  heads <- sub("^survival:::?", "", vapply(calls, function(call) if (is.call(call)) deparse1(call[[1L]]) else "", ""))
  unknown <- grepl("^(cluster|tt|pspline|ridge|frailty([.](gamma|gaussian|t))?)$", heads)
  if (any(unknown)) refuse_cox_term(deparse1(calls[unknown][[1L]]))
  variables <- which(heads == "strata")
  attr(terms, "intercept") <- 1L
  if (length(variables) > 0L) {
    is_alone <- colSums(attr(terms, "factors")[variables, , drop = FALSE]) > 0 & attr(terms, "order") == 1L
    terms <- keep_terms(terms, which(!is_alone))
  }
  structure(terms, strata = variables)
}

# coxph() knows a penalised term by its class, under any name and as a ready-made column.
check_cox_variables <- function(variables) {
  is_penalised <- vapply(variables, inherits, NA, "coxph.penalty")
  if (any(is_penalised)) refuse_cox_term(names(variables)[is_penalised][1L])
}

refuse_cox_term <- function(label) abort("argument", "The term `%s` of coxph() is not supported.", label)
