# Sourced by the other scripts, from the package's root. It installs only what is missing: R and its
# packages from conda-forge where micromamba or conda is present, and from Debian otherwise.

cache=${EXACTRIDGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/exactridge}
export PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$cache/target}"
export R_LIBS="$cache/library"
conda=${EXACTRIDGE_CONDA-$(command -v micromamba || command -v conda || true)}

# The R packages that each task needs, in lower case.
packages_demo="cli ggplot2 knitr rlang rmarkdown"
packages_test="$packages_demo bit64 callr data.table glmnet lintr mass mgcv nnet pkgload readr survival testthat tibble withr"
packages_bench="$packages_demo callr glmnet lme4 modeldata survival"

provide() {
  local list="packages_$1" package missing=()
  mkdir -p "$R_LIBS"
  if [ -n "$conda" ]; then
    local prefix="$cache/env" verb=install
    [ -d "$prefix/conda-meta" ] || { verb=create; missing+=("r-base=4.5"); }
    for package in pandoc $(printf 'r-%s ' ${!list}); do
      compgen -G "$prefix/conda-meta/${package%%[<=]*}-[0-9]*.json" >/dev/null || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
      echo "Installing ${missing[*]}"
      "$conda" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${missing[@]}"
    fi
    export PATH="$prefix/bin:$PATH"
  else
    for package in r-base-dev pandoc $(printf 'r-cran-%s ' ${!list}); do
      dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q "ok installed" || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
      echo "Installing ${missing[*]}"
      local root=()
      [ "$(id -u)" -eq 0 ] || root=(sudo)
      "${root[@]}" apt-get update -qq
      "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
  fi
}

install_package() {
  R CMD INSTALL --preclean --clean --library="$R_LIBS" .
}
