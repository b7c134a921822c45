test_that("the build script finds its archive wherever Cargo is told to put it", {
  skip_on_os("windows")
  script <- test_path("..", "..", "src", "rust", "build.sh")
  skip_if_not(file.exists(script) && nzchar(Sys.which("cargo")), "it needs the package's sources and Cargo")
  crate <- withr::local_tempdir("a crate")
  file.copy(script, crate)
  withr::local_dir(crate)
  writeLines("", "lib.rs")
  writeLines(
    c(
      "[package]", "name = \"exactridge\"", "edition = \"2021\"", "rust-version = \"1.100\"",
      "[lib]", "path = \"lib.rs\"", "crate-type = [\"staticlib\"]"
    ),
    "Cargo.toml"
  )
  system2("cargo", c("generate-lockfile", "--offline", "--quiet"))
  host <- sub("host: ", "", grep("^host: ", system2("rustc", "-vV", stdout = TRUE), value = TRUE))
  withr::local_envvar(CARGO_TARGET_DIR = NA, CARGO_BUILD_TARGET = NA)
  builds <- function() {
    unlink(c("libexactridge.a", "target"), recursive = TRUE)
    system2("sh", "build.sh", stdout = FALSE, stderr = FALSE) == 0L && file.exists("libexactridge.a")
  }
  expect_true(withr::with_envvar(c(CARGO_BUILD_TARGET = host), builds()))
  dir.create(".cargo")
  writeLines(c("[build]", "target-dir = \"else where\"", sprintf("target = \"%s\"", host)), ".cargo/config.toml")
  expect_true(builds())
})
