# The methods that gave the results of `code`, as the engine names them: one text for each fit that it made.
routes_of <- function(code, forced = "automatic") {
  withr::local_options(exactridge.route = forced)
  call <- asNamespace("exactridge")$call_engine
  seen <- character()
  testthat::local_mocked_bindings(.package = "exactridge", call_engine = function(...) {
    result <- call(...)
    # A validation gives a list with a result for each `alpha`.
    for (each in if (is.list(result) && is.null(names(result))) result else list(result)) {
      route <- if (is.list(each)) c(each[["route"]], each[["fit"]][["route"]])
      if (!is.null(route)) seen <<- c(seen, paste(route, collapse = ", "))
    }
    result
  })
  force(code)
  seen
}

# Evaluates `code` in the caller's frame, and expects every fit that it makes to have used `method`.
expect_route <- function(code, method, forced = "automatic") {
  routes <- routes_of(code, forced)
  testthat::expect_match(routes, method, fixed = TRUE)
}
