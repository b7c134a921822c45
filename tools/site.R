# Builds the site's reference and articles into out/site, from the installed package and with no network.
options(pkgdown.internet = FALSE)
pkgdown::build_site(install = FALSE, new_process = FALSE, quiet = TRUE)
