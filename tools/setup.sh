# Sourced by the other scripts, from the package's root. It installs only what is missing: R and its
# packages from conda-forge where micromamba or conda is present, and from Debian otherwise.

cache=${EXACTRIDGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/exactridge}
export PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$cache/target}"
export R_LIBS="$cache/library"
conda=${EXACTRIDGE_CONDA-$(command -v micromamba || command -v conda || true)}

# The R packages that each task needs, in lower case. Debian lacks those in the lists ending _conda,
# and the tests that need them are skipped there.
packages_demo="cli generics ggplot2 jsonlite knitr rlang rmarkdown survival"
packages_test="$packages_demo bit64 broom callr caret data.table dbi dplyr glmnet lintr lmtest mass matrix
  mgcv nnet pkgload readr recipes rsample rsqlite statmod testthat tibble withr"
packages_test_conda="arrow bglr dbplyr<2.6 duckdb emmeans faraway islr2 marginaleffects modelsummary odbc
  parsnip pkgdown pool rrblup sparklyr tune vip workflows yardstick"
packages_bench="$packages_demo callr glmnet lme4 mgcv modeldata pls withr"
packages_bench_conda="arrow bglr dbplyr<2.6 islr2 parsnip rrblup rsample sparklyr tune yardstick"
packages_installs="$packages_demo devtools remotes"

provide() {
  local list="packages_$1" extra="packages_$1_conda" package missing=()
  mkdir -p "$R_LIBS"
  if [ -n "$conda" ]; then
    local prefix="$cache/env" verb=install
    [ -d "$prefix/conda-meta" ] || { verb=create; missing+=("r-base=4.5"); }
    for package in pandoc python qpdf $(printf 'r-%s ' ${!list} ${!extra:-}); do
      compgen -G "$prefix/conda-meta/${package%%[<=]*}-[0-9]*.json" >/dev/null || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
      echo "Installing ${missing[*]}"
      "$conda" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${missing[@]}"
    fi
    export PATH="$prefix/bin:$PATH"
  else
    provide_debian r-base-dev pandoc qpdf xz-utils $(printf 'r-cran-%s ' ${!list})
  fi
}

provide_debian() {
  local package missing=() root=()
  for package in "$@"; do
    dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q "ok installed" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}"
  [ "$(id -u)" -eq 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_package() {
  R CMD INSTALL --preclean --clean --library="$R_LIBS" .
}

# Installs Python packages, if they are missing, into an environment of the project's own.
provide_python() {
  export EXACTRIDGE_PYTHON="$cache/python/bin/python"
  [ -x "$EXACTRIDGE_PYTHON" ] || python3 -m venv "$cache/python"
  "$EXACTRIDGE_PYTHON" -m pip install --quiet "$@"
}

# adelie has no build for the latest Python, so it gets an older one of its own.
provide_adelie() {
  export EXACTRIDGE_ADELIE="$cache/adelie/bin/python"
  if [ -x "$EXACTRIDGE_ADELIE" ]; then
    :
  elif [ -n "$conda" ]; then
    "$conda" create --yes --quiet --prefix "$cache/adelie" --override-channels --channel conda-forge python=3.11 pip
  else
    python3 -m venv "$cache/adelie"
  fi
  "$EXACTRIDGE_ADELIE" -m pip install --quiet adelie
}

# The tests start their own server, and reach it through the odbc package, which only conda-forge has.
# For root the server runs as another user, who cannot enter root's cache, so it is Debian's.
provide_postgres() {
  [ -n "$conda" ] || return 0
  local package packages=(psqlodbc)
  if [ "$(id -u)" -eq 0 ]; then
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || provide_debian postgresql
    EXACTRIDGE_POSTGRES=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
  else
    packages+=(postgresql)
    EXACTRIDGE_POSTGRES="$cache/env/bin"
  fi
  for package in "${packages[@]}"; do
    compgen -G "$cache/env/conda-meta/$package-[0-9]*.json" >/dev/null ||
      "$conda" install --yes --quiet --prefix "$cache/env" --override-channels --channel conda-forge "$package"
  done
  export EXACTRIDGE_POSTGRES EXACTRIDGE_POSTGRES_ODBC="$cache/env/lib/psqlodbcw.so"
}

# PyPI's pyspark is a whole Spark. It goes with sparklyr, which only conda-forge has.
provide_spark() {
  [ -n "$conda" ] || return 0
  command -v java >/dev/null || "$conda" install --yes --quiet --prefix "$cache/env" --override-channels --channel conda-forge openjdk=17
  provide_python 'pyspark==3.5.*'
  SPARK_HOME=$("$EXACTRIDGE_PYTHON" -c 'import pyspark; print(pyspark.__path__[0])')
  export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1
}
