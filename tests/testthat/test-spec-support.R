# The table of ?`exactridge-support`, as text, from the installed help page or else from its source.
support_table <- function() {
  source <- system.file("man", "exactridge-support.Rd", package = "exactridge")
  page <- if (nzchar(source)) tools::parse_Rd(source) else tools::Rd_db("exactridge")[["exactridge-support.Rd"]]
  rows <- grep("\\tab ", strsplit(paste(as.character(page), collapse = ""), "\n")[[1L]], fixed = TRUE, value = TRUE)
  utils::read.table(text = gsub("\\\\tab|\\\\cr", "|", rows), sep = "|", header = TRUE, strip.white = TRUE)
}

test_that("the manual's table of what goes together is true", {
  x <- simulate(60L, 3L)$x
  colnames(x) <- c("a", "b", "c")
  data <- data.frame(x, y = exp(x[, 1L] / 4 + sin(1:60)), z = cos(1:60), class = gl(3L, 1L, 60L))
  families <- list(
    gaussian = list(y ~ a + b + c, "gaussian"), mgaussian = list(cbind(y, z) ~ a + b + c, "mgaussian"),
    glm = list(z > 0 ~ a + b + c, "binomial"), glm = list(y ~ a + b + c, Gamma("log")),
    multinomial = list(class ~ a + b + c, "multinomial"), cox = list(survival::Surv(y, z < 0.5) ~ a + b + c, "cox")
  )
  penalties <- list(
    ridge = list(), lasso = list(alpha = 1), bounds = list(lower.limits = 0), blocks = list(blocks = list(one = "a")),
    matrix = list(penalty.matrix = diag(3L) + 0.5), target = list(),
    kernel = list(kernel = 0.5^abs(outer(1:60, 1:60, "-")))
  )
  in_chunks <- local({
    is_read <- FALSE
    function(reset) {
      chunk <- if (!reset && !is_read) data
      is_read <<- !reset
      chunk
    }
  })
  table <- support_table()
  expect_setequal(unlist(strsplit(table$Penalty, ", ")), names(penalties))
  methods <- c("kfold", "loo", "gcv", "reml")
  for (row in seq_len(nrow(table))) {
    for (penalty in strsplit(table$Penalty[row], ", ")[[1L]]) {
      for (k in seq_along(families)) {
        family <- names(families)[k]
        outputs <- switch(family, mgaussian = 2L, multinomial = 3L, 1L)
        rows <- if (table$Data[row] == "in memory") data else in_chunks
        given <- c(list(families[[k]][[1L]], rows, families[[k]][[2L]]), penalties[[penalty]])
        if (penalty == "target") given$target <- drop(matrix(0.1, 3L, outputs))
        works <- function(method) {
          refused <- \(error) if (inherits(error, "exactridge_error_internal")) NA else FALSE
          tryCatch(inherits(do.call(cv_ridge, c(given, method = method)), "cv_ridge"), exactridge_error = refused)
        }
        found <- paste(methods[withr::with_seed(1, vapply(methods, works, NA))], collapse = " ")
        expect_identical(found, table[row, family], label = paste(penalty, table$Data[row], family))
      }
    }
  }
})
