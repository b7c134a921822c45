# Builds the site into out/site from the installed package, with no network. pkgdown downloads its
# Bootstrap 5 assets, so this uses the older template; pkgdown::build_site() uses the newer.
options(pkgdown.internet = FALSE)
pkgdown::build_site(
  install = FALSE, new_process = FALSE, quiet = TRUE, override = list(template = list(bootstrap = 3L))
)
