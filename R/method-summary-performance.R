# How well one model fits its own rows and held-out ones, for summary() and glance().

# `held.out` says in words how `cvm` was measured, or why it was not. `loo` is present even when NULL, so that
# `$loo` never matches a longer name.
held_out_performance <- function(object, lambda) {
  fit <- fit_of(object)
  has_loo <- has_exact_loo(fit) && lambda > 0 && !is.null(fit[["data"]]) && fit$nobs > 1L
  error <- if (has_loo) leave_one_out(fit, lambda)$mean
  null_error <- fit$null.deviance / moments_of(fit)$weight
  c(
    list(loo = error),
    if (has_loo) list(loo.rmse = sqrt(error), loo.r.squared = 1 - error / null_error),
    # Folds may keep groups of rows together, which leave-one-out does not.
    validated_performance(object, lambda, c("kfold", if (!has_loo) "loo")),
    if (inherits(object, "cv_ridge") && identical(lambda, object$lambda.min)) list(notes = describe_validation(object))
  )
}

has_exact_loo <- function(fit) supports(family_of(fit$settings), "linear_theory") && is_ridge(fit$settings)

validated_performance <- function(object, lambda, methods) {
  is_validated <- inherits(object, "cv_ridge") && object$method %in% methods
  position <- if (is_validated) match(lambda, object$lambda) else NA
  if (anyNA(position)) {
    fit <- fit_of(object)
    reason <- if (is_validated) {
      "this penalty was not cross-validated"
    } else if (has_exact_loo(fit) && is.null(fit[["data"]])) {
      "this fit keeps no rows to leave out; k-fold `cv_ridge()` measures it"
    } else {
      "k-fold `cv_ridge()` measures it"
    }
    return(list(held.out = reason))
  }
  at <- function(curve) {
    curves <- as.matrix(curve) # With `per.response`, a column for each.
    stats::setNames(curves[cbind(position, seq_len(ncol(curves)))], colnames(curves))
  }
  list(
    held.out = sub("^, ", "", describe_method(object)), measure = unname(object$name), cvm = at(object$cvm),
    cvsd = at(object$cvsd)
  )
}

print_held_out <- function(x, digits) {
  number <- function(value) formatC(value, digits = digits, width = 1L)
  if (is.null(x$loo) && is.null(x$cvm)) {
    return(cat(sprintf("No held-out performance: %s.\n\n", x$held.out)))
  }
  if (!is.null(x$loo)) {
    cat("Held-out performance, with each row left out in turn:\n")
    cat(sprintf("Leave-one-out RMSE: %s,  R-squared: %s\n", number(x$loo.rmse), number(x$loo.r.squared)))
  }
  if (!is.null(x$cvm)) {
    cat(sprintf("Held-out performance, %s:\n", x$held.out))
    labels <- if (length(x$cvm) > 1L) paste(x$measure, "of", names(x$cvm)) else x$measure
    lines <- sprintf("%s: %s (standard error %s)", labels, number(x$cvm), number(x$cvsd))
    writeLines(utils::head(lines, print_limits$lines))
    print_omitted(length(x$cvm) - print_limits$lines, "$cvm")
  }
  writeLines(c(strwrap(x$notes), ""))
}
