library(testthat)
library(exactridge)

test_check("exactridge")
