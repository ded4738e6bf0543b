# shellcheck shell=bash
# A scratch directory and the processes that run in it, all gone when the script ends.

# Creates $SCRATCH, and takes over the script's EXIT, INT, TERM and HUP traps.
open_scratch() {
  local parent=${TMPDIR:-/tmp}
  umask 022
  # PostgreSQL refuses to run as root. RUNNER is a prefix for commands, also ones run with "&".
  RUNNER=()
  if ((EUID == 0)); then
    RUNNER=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups env USER=nobody LOGNAME=nobody)
  fi
  # A socket's path has about 100 bytes.
  if ((${#parent} > 50)) || ! "${RUNNER[@]}" test -x "$parent"; then parent=/tmp; fi

  trap close_scratch EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
  SCRATCH=$(mktemp -d "$(realpath "$parent")/idgen.XXXXXX")
  give_to_runner "$SCRATCH"

  # The mark is inherited, and accumulates when one script runs another.
  RUNNER+=(env "--chdir=$SCRATCH" "HOME=$SCRATCH" "TMPDIR=$SCRATCH" "IDGEN_MARK=${IDGEN_MARK:-}$SCRATCH:")
  # Nothing may lead a client to one of the user's own servers.
  local name
  for name in $(compgen -e PG); do
    [[ $name == PG_* ]] || unset "$name"
  done
  export LC_ALL=C.UTF-8 LANG=C.UTF-8
}

# Runs a command in $SCRATCH, as an ordinary user.
as_runner() { "${RUNNER[@]}" "$@"; }

give_to_runner() {
  if ((EUID == 0)); then chown -hR nobody: "$@"; fi
}

# PostgreSQL overwrites its environment, so it is known by its executable or its data directory.
scratch_servers() {
  local process
  find /proc/[0-9]*/{exe,cwd} -maxdepth 0 -lname "$SCRATCH/*" -printf '%h\n' 2>/dev/null | sort -u |
    while read -r process; do
      [[ $(readlink "$process/exe") != */postgres?( \(deleted\)) ]] || echo "${process##*/}"
    done || true
}

scratch_processes() {
  grep -lsz "^IDGEN_MARK=.*$SCRATCH:" /proc/[0-9]*/environ | cut -d/ -f3 || true
}

# Ends all that as_runner started. Servers get an immediate shutdown, which frees shared memory.
stop_scratch_processes() {
  local round servers others
  for ((round = 0; round < 150; round++)); do
    mapfile -t servers < <(scratch_servers)
    mapfile -t others < <(scratch_processes)
    ((${#servers[@]} + ${#others[@]})) || return 0
    if ((round < 50)); then
      kill -QUIT "${servers[@]}" || true
      kill -TERM "${others[@]}" || true
      kill -CONT "${servers[@]}" "${others[@]}" || true
    else
      kill -KILL "${servers[@]}" "${others[@]}" || true
    fi 2>/dev/null
    sleep 0.1
  done
}

close_scratch() {
  trap '' INT TERM HUP PIPE
  [[ -n ${SCRATCH:-} ]] || return 0
  stop_scratch_processes
  chmod -R u+rwX "$SCRATCH" 2>/dev/null || true
  rm -rf "$SCRATCH"
}
