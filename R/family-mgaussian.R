family_mgaussian <- function() {
  new_least_squares_family(
    name = "mgaussian", read_response = read_responses, is_grouped = TRUE,
    features = c("chunks", "covariance", "per.response"), model = responses_model, covariance = responses_covariance
  )
}

read_responses <- function(y, name, design) {
  response <- read_numbers(y, name)
  c(response, list(outputs = fill_names(colnames(y), NCOL(y), "y")))
}
