# Arguments that a script written for glmnet may pass.

# These steer glmnet's iteration. An exact solver has nothing for them to do.
glmnet_controls <- c("thresh", "maxit", "control", "exact", "parallel", "trace.it")

# As check_no_dots(), for a function that fits.
check_fitting_dots <- function(...) {
  if (...length() > 0L) refuse_unknown(setdiff(dot_names(...), glmnet_controls), sys.function(sys.parent()))
}

# glmnet 5 takes the limits on a path's size within `control`.
dfmax_of <- function(dfmax, ..., control = NULL) {
  control <- as.list(control)
  if (!is.null(control[["pmax"]])) abort("argument", "`pmax` is not supported. End the path with `dfmax`.")
  if (!is.null(dfmax) && !is.null(control[["dfmax"]])) abort("argument", "Give `dfmax` once, not also in `control`.")
  dfmax %||% control[["dfmax"]]
}

# The same as check_fitting_dots(), for coef() and predict(). With `exact`, glmnet wants its data again.
check_solving_dots <- function(fit, ...) {
  if (...length() == 0L) {
    return(invisible())
  }
  names <- dot_names(...)
  refuse_unknown(setdiff(names, c(glmnet_controls, if ("exact" %in% names) c("x", "y"))), sys.function(sys.parent()))
  given <- list(...)[names %in% c("x", "y")]
  rows <- fit[["data"]]$x$nrow
  if (!is.null(rows) && any(vapply(given, NROW, 0) != rows)) {
    abort("argument", "`x` and `y` must be the data that were fitted, which have %s.", counted(rows, "row"))
  }
}

# The family's parameters that the user gave, under this package's names.
family_parameters <- function(given) {
  if (all(c("ties", "cox.ties") %in% names(given))) abort("argument", "Give `ties` or `cox.ties`, not both.")
  names(given)[names(given) == "cox.ties"] <- "ties"
  given
}
