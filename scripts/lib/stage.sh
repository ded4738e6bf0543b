# shellcheck shell=bash
# Builds idgen and installs it into a private copy of PostgreSQL, so that no server needs a setting
# to find it and the machine's own installation stays as it is.

pg_major() { "$1" --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/'; }

# build_name PG_CONFIG: differs between any two installations that cannot share objects.
build_name() { echo "pg$(pg_major "$1")-$("$1" | cksum | cut -d' ' -f1)"; }

# locked_make LOCK [ARGUMENT...]: two runs in one clone take turns. Uses ccache where it is installed.
locked_make() {
  PATH=/usr/lib/ccache:$PATH CCACHE_NOHASHDIR=1 \
    flock "$1" make --no-print-directory --silent -j"${IDGEN_BUILD_JOBS:-2}" "${@:2}"
}

# link_sources DIRECTORY: a tree of links to the sources, so that each build has its own objects.
link_sources() {
  mkdir -p "$1"
  # shellcheck disable=SC2094 # the directory is opened only to be locked
  (
    flock 9
    cd "$IDGEN_SOURCE" || exit
    find "$1" -xtype l -delete
    find "$PWD"/{Makefile,pgxs.mk,idgen.control,sql} -maxdepth 0 -exec ln -sft "$1" {} +
    find src online -regextype egrep -regex '.*(\.cpp|\.h|\.control|/Makefile|/sql/.*)' | while read -r file; do
      [[ $1/$file -ef $file ]] || { mkdir -p "$1/${file%/*}" && ln -sf "$PWD/$file" "$1/$file"; }
    done
  ) 9<"$1"
}

# link_entries DIRECTORY DESTDIR: leaves out any installed idgen, lest we write through its link.
link_entries() {
  mkdir -p "$2$1"
  find "$1/" -mindepth 1 -maxdepth 1 ! -name 'idgen*' ! -name extension -exec ln -st "$2$1" {} +
}

# copy_postgres PG_CONFIG DESTDIR: PostgreSQL finds its files relative to its executables, so those
# are copied and the rest is linked.
copy_postgres() {
  local destdir=$2 bindir libdir sharedir directory
  libdir=$("$1" --libdir)
  bindir=$("$1" --bindir)
  sharedir=$("$1" --sharedir)
  mkdir -p "$destdir$bindir"
  find "$bindir/" -mindepth 1 -regextype egrep \
    -regex '.*/(pg.*|postgres|psql|initdb|(create|drop)(db|user)|(vacuum|reindex|cluster)db)' \
    -exec cp -Lt "$destdir$bindir" {} +
  link_entries "$("$1" --pkglibdir)" "$destdir"
  link_entries "$sharedir" "$destdir"
  link_entries "$sharedir/extension" "$destdir"
  [[ -e $destdir$libdir ]] || link_entries "$libdir" "$destdir"
  for directory in $("$1" --includedir --pkgincludedir); do
    [[ -e $destdir$directory ]] || { mkdir -p "$destdir${directory%/*}" && ln -s "$directory" "$destdir$directory"; }
  done

  # conda's executables hold absolute paths instead, padded so that its installer can rewrite them.
  if [[ -d ${bindir%/*}/conda-meta ]]; then
    OLD=${bindir%/*} DESTDIR=$destdir perl -0777 -i -pe \
      's{(?<=\0)(\Q$ENV{OLD}\E/[^\0]*)\0{64,}}{pack "Z" . length $&, "$ENV{DESTDIR}$1"}ge' \
      "$destdir$bindir"/*
  fi
  [[ $("$destdir$bindir/pg_config" --sharedir) == "$destdir$sharedir" ]] ||
    die "cannot make a private copy of the PostgreSQL in $bindir"
}

# stage_idgen PG_CONFIG: sets STAGE (the DESTDIR) and STAGE_BINDIR. Needs open_scratch.
stage_idgen() {
  local pg_config build
  pg_config=$(realpath "$("$1" --bindir)/pg_config")
  build=$IDGEN_SOURCE/build/$(build_name "$pg_config")
  STAGE=$(mktemp -d "$SCRATCH/pg$(pg_major "$1").XXX")
  STAGE_BINDIR=$STAGE$("$pg_config" --bindir)

  say "Building idgen for $("$pg_config" --version)"
  link_sources "$build" &&
    locked_make "$build" -C "$build" PG_CONFIG="$pg_config" >&2 &&
    copy_postgres "$pg_config" "$STAGE" &&
    locked_make "$build" -C "$build" PG_CONFIG="$pg_config" DESTDIR="$STAGE" install >&2 &&
    give_to_runner "$STAGE"
}

# Stages idgen for $PG_CONFIG and puts that copy first on PATH. Under scripts/test, uses its copy.
use_idgen() {
  if [[ -n ${IDGEN_BINDIR:-} ]]; then
    STAGE=$IDGEN_STAGE STAGE_BINDIR=$IDGEN_BINDIR
  else
    stage_idgen "${PG_CONFIG:?}" || die "the build failed"
  fi
  export PATH=$STAGE_BINDIR:$PATH
}
