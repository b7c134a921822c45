# Builds the site into out/site from the installed package, with no network. pkgdown::build_site()
# alone would download the newer template's assets, and ask CRAN for the sidebar's link and the
# news's dates.
offline <- list(template = list(bootstrap = 3L), home = list(sidebar = FALSE), news = list(cran_dates = FALSE))
pkgdown::build_site(install = FALSE, new_process = FALSE, quiet = TRUE, override = offline)
