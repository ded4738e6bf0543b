# shellcheck shell=bash
# What the project's scripts share. Source this file alone; CONTRIBUTING.md lists the functions.

IDGEN_SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() { printf '%s\n' "$*" >&2; }

die() {
  say "${0##*/}: $*"
  exit 1
}

# Prints the comment at the top of the running script.
usage() { top_comment "$0"; }
top_comment() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$1"; }

# shellcheck source=scripts/lib/packages.sh
. "$IDGEN_SOURCE/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/scratch.sh
. "$IDGEN_SOURCE/scripts/lib/scratch.sh"
# shellcheck source=scripts/lib/stage.sh
. "$IDGEN_SOURCE/scripts/lib/stage.sh"
# shellcheck source=scripts/lib/server.sh
. "$IDGEN_SOURCE/scripts/lib/server.sh"
