#!/bin/sh
# Builds rust/libexactridge.a for Makevars. The optional argument is a Rust target triple.
set -eu
cd "$(dirname "$0")"
PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
triple=${1:-}
needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)

refuse() {
  cat >&2 <<MESSAGE
------------------------------------------------------------------------
exactridge needs Rust $needed or later to build, but $1.
$2
Then restart R and install exactridge again.
------------------------------------------------------------------------
MESSAGE
  exit 1
}

if ! cargo --version 2>/dev/null || ! found=$(rustc --version 2>/dev/null); then
  refuse "cargo and rustc were not found" "Install Rust from https://rustup.rs."
fi
echo "$found"
minor=$(echo "$found" | cut -d. -f2)
if [ "$minor" -lt "${needed#*.}" ]; then
  refuse "found $found" "Run 'rustup update', or install a current Rust from https://rustup.rs."
fi

set -- build --release --locked --lib
if [ -n "$triple" ]; then
  set -- "$@" --target "$triple"
fi
# A release tarball carries its crates: it needs no network, and leaves the user's home alone.
if [ -f vendor.tar.xz ]; then
  trap 'rm -rf vendor .cargo-home target' EXIT
  tar -xJf vendor.tar.xz
  export CARGO_HOME="$PWD/.cargo-home" CARGO_TARGET_DIR=target
  set -- "$@" --offline --jobs 2 \
    --config 'source.crates-io.replace-with="vendored"' \
    --config 'source.vendored.directory="vendor"'
fi
# The user's environment and Cargo configuration can move the archive, so Cargo is asked where it is.
report=$(cargo "$@" --message-format=json-render-diagnostics)
archive=$(printf '%s\n' "$report" | LC_ALL=C sed -n -e 's|\\\\|/|g' -e 's|.*"\([^"]*/libexactridge\.a\)".*|\1|p')
cp "${archive:?Cargo built no libexactridge.a}" .
