# shellcheck shell=bash
# Installs what is missing from Debian's archive.

DEBIAN_PG_CONFIG=/usr/lib/postgresql/15/bin/pg_config

package_present() {
  if [[ $1 == *:* ]]; then
    command -v "${1%%:*}" >/dev/null
  else
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
  fi
}

# need_packages [COMMAND:]PACKAGE...
need_packages() {
  local package missing=() sudo=()
  for package in "$@"; do
    if ! package_present "$package" && [[ " ${missing[*]} " != *" ${package#*:} "* ]]; then
      missing+=("${package#*:}")
    fi
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian: assuming that you have the like of ${missing[*]}."
    return 0
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "ask root to install: ${missing[*]}"
    sudo=(sudo)
  fi
  say "Installing with apt-get (no cluster is created, no service started): ${missing[*]}"
  "${sudo[@]}" "$IDGEN_SOURCE/scripts/lib/apt-install" "${missing[@]}" >&2 ||
    die "could not install: ${missing[*]}"
}

# need_postgres [PACKAGE...]: the compiler, and Debian's PostgreSQL unless PG_CONFIG names another.
need_postgres() {
  if [[ -z ${PG_CONFIG:-} ]]; then
    PG_CONFIG=$DEBIAN_PG_CONFIG
    set -- postgresql-15 postgresql-server-dev-15 libpq-dev libssl-dev "$@"
  fi
  need_packages make:make g++:g++ perl "$@"
  "$PG_CONFIG" --version >/dev/null || die "cannot run PG_CONFIG ($PG_CONFIG)"
}
