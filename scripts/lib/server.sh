# shellcheck shell=bash
# Throwaway servers in $SCRATCH. They need use_idgen, and stop when the script ends.

# start_server NAME [SETTING...]: listens only on a socket in $SCRATCH/NAME, which also holds its
# data and its log. PGHOST and its kin then point at it.
start_server() {
  local home=$SCRATCH/$1
  as_runner mkdir "$home"
  # The user who runs the servers may be unable to read the clone.
  as_runner bash -s "$home/data" --username=postgres --encoding=UTF8 --no-locale \
    <"$IDGEN_SOURCE/scripts/lib/new-cluster" >/dev/null || die "could not create server $1"
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$home'" "port = 5432" "${@:2}" \
    >>"$home/data/postgresql.conf"
  as_runner pg_ctl --pgdata="$home/data" --log="$home/log" --timeout=180 --silent start ||
    die "server $1 did not start: $(tail -n 5 "$home/log")"
  export PGHOST=$home PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

# stop_server NAME [MODE]
stop_server() {
  as_runner pg_ctl --pgdata="$SCRATCH/$1/data" --mode="${2:-fast}" --timeout=180 --silent stop
}
