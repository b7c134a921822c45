# Turns `cargo metadata`, on standard input, into the credits for the bundled crates.
crates <- jsonlite::fromJSON(file("stdin"))$packages
crates <- crates[!is.na(crates$source), ]
authors <- vapply(crates$authors, function(names) toString(sub(" *<.*", "", names)), "")
authors[authors == ""] <- "its contributors"
cat(
  "The Rust crates in src/rust/vendor.tar.xz, each with its own licence files there.",
  "faer also carries notices for code derived from Eigen (MPL-2.0), LAPACK and SuiteSparse (BSD).\n",
  sprintf("%s %s (%s): %s", crates$name, crates$version, crates$license, authors),
  sep = "\n"
)
