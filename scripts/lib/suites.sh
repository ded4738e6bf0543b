# shellcheck shell=bash
# How scripts/test runs each kind of suite. Each run_* takes the names of the tests to run, or none
# for all, and adds lines of "passed failed skipped" to $TALLY.

TEST_BUILD=$IDGEN_SOURCE/build/test

# record NAME PASSED FAILED SKIPPED
record() {
  local verdict=ok
  (($3 == 0)) || verdict=FAIL
  printf '%-4s %s (%d ok, %d not ok, %d skip)\n' "$verdict" "$@"
  echo "$2 $3 $4" >>"$TALLY"
}

# select_files DIRECTORY SUFFIX [NAME...]: sets FILES. A name is any part of a file's name.
select_files() {
  local directory=$1 suffix=$2 name found
  shift 2
  FILES=()
  for name in "${@:-}"; do
    name=${name##*/}
    found=("$directory/${name%"$suffix"}$suffix")
    [[ -f ${found[0]} ]] || found=("$directory"/*"${name%"$suffix"}"*"$suffix")
    if [[ -f ${found[0]} ]]; then
      FILES+=("${found[@]}")
    else
      record "$directory: no test${name:+ matches $name}" 0 1 0
    fi
  done
  ((${#FILES[@]}))
}

# keep_logs NAME FILE...: saves what explains a failure before the scratch directory goes.
keep_logs() {
  local kept=build/logs/$1
  rm -rf "$kept" && mkdir -p "$kept"
  cp -r "${@:2}" "$kept" 2>/dev/null || true
  echo "     logs: $kept"
}

build_test() {
  mkdir -p "$TEST_BUILD"
  locked_make "$TEST_BUILD" -f test/Makefile "build/test/$1" && return
  record "build of $1" 0 1 0
  return 1
}

# run_gtest PROGRAM [FILTER...]
run_gtest() {
  local program=$1 log=$SCRATCH/gtest.log filter status=0 passed failed skipped
  shift
  build_test "$program" || return 0
  filter=$(printf '*%s*:' "$@")
  # Sanitizers of this age cannot live with the address randomization of recent kernels.
  RC_PARAMS=${RC_PARAMS:-seed=1} "${FIXED_ADDRESSES[@]}" "${TIME_LIMIT[@]}" \
    "$TEST_BUILD/$program" --gtest_filter="$filter" >"$log" 2>&1 || status=$?
  passed=$(grep -c '^\[       OK \]' "$log" || true)
  failed=$(grep -c '^\[  FAILED  \].* ms)$' "$log" || true)
  skipped=$(grep -c '^\[  SKIPPED \].* ms)$' "$log" || true)
  if ((failed == 0 && (status != 0 || passed + skipped == 0))); then failed=1; fi
  if ((failed)) || [[ -n ${IDGEN_VERBOSE:-} ]]; then
    grep -v '^\[       OK \]\|^\[-*\]\|^$' "$log" | grep -B1 -v '^\[ RUN' | tail -n 200 || true
  fi
  record "$program" "$passed" "$failed" "$skipped"
}

run_unit() {
  select_files test/unit .cpp || return 0
  run_gtest plain/unit "$@"
  run_gtest asan/unit "$@"
  if (($#)) || ! compgen -G 'test/unit/*threads_test.cpp' >/dev/null; then return; fi
  build_test tsan/probe || return 0
  if "${FIXED_ADDRESSES[@]}" "$TEST_BUILD/tsan/probe" 2>/dev/null; then
    run_gtest tsan/unit
  else
    record "tsan/unit: TSan does not run on this machine" 0 0 1
  fi
}

run_sim() {
  select_files test/sim .cpp || return 0
  run_gtest plain/sim "$@"
}

run_fuzz() {
  local file name arguments
  select_files test/fuzz _fuzz.cpp "${@%_fuzz}" || return 0
  for file in "${FILES[@]}"; do
    name=$(basename "$file" .cpp)
    build_test "fuzz/$name" || continue
    mkdir -p "$SCRATCH/$name" build/logs
    arguments=(-seed="${IDGEN_SEED:-1}" -runs="${IDGEN_FUZZ_RUNS:-100000}"
      -artifact_prefix="build/logs/$name-" "$SCRATCH/$name")
    [[ ! -f test/fuzz/$name.dict ]] || arguments+=(-dict="test/fuzz/$name.dict")
    [[ ! -d test/fuzz/$name.corpus ]] || arguments+=("test/fuzz/$name.corpus")
    if "${FIXED_ADDRESSES[@]}" "${TIME_LIMIT[@]}" "$TEST_BUILD/fuzz/$name" "${arguments[@]}" \
      >"$SCRATCH/fuzz.log" 2>&1; then
      record "$file" 1 0 0
    else
      tail -n 40 "$SCRATCH/fuzz.log"
      record "$file" 0 1 0
    fi
  done
}

run_regress() {
  local file name log=$SCRATCH/regress.log
  select_files sql/regress .sql "$@" || return 0
  start_server regress 'fsync = off' 'max_prepared_transactions = 10'
  # One run for each file, so that none can come to depend on another.
  for file in "${FILES[@]}"; do
    name=$(basename "$file" .sql)
    [[ -f expected/$name.out ]] || as_runner touch "$IDGEN_ROOT/expected/$name.out"
    if as_runner "${TIME_LIMIT[@]}" make -C "$IDGEN_ROOT" --silent installcheck \
      PG_CONFIG="$IDGEN_BINDIR/pg_config" REGRESS="$name" >"$log" 2>&1 &&
      cmp -s "$IDGEN_ROOT/results/$name.out" "expected/$name.out"; then
      record "$file" 1 0 0
    else
      record "$file" 0 1 0
      head -n 100 "$IDGEN_ROOT/regression.diffs" 2>/dev/null || cat "$log"
      keep_logs "regress/$name" "$IDGEN_ROOT/results/$name.out" "$SCRATCH/regress/log"
    fi
  done
  stop_server regress
}

run_pgtap() {
  local file extensions
  select_files test/pgtap .sql "$@" || return 0
  # pgTAP is plain SQL, so Debian's copy serves every major version.
  extensions=$("$IDGEN_BINDIR/pg_config" --sharedir)/extension
  [[ -e $extensions/pgtap.control ]] || ln -s /usr/share/postgresql/15/extension/pgtap* "$extensions"
  start_server pgtap 'fsync = off' 'max_prepared_transactions = 10'
  as_runner psql -Xq -d template1 -c 'CREATE EXTENSION pgtap'
  for file in "${FILES[@]}"; do
    as_runner psql -Xq -v ON_ERROR_STOP=1 -c 'SET client_min_messages = warning' \
      -c 'DROP DATABASE IF EXISTS pgtap' -c 'CREATE DATABASE pgtap' \
      -c '\connect pgtap' -c 'CREATE EXTENSION idgen'
    as_runner env -C "$IDGEN_ROOT" scripts/lib/run-tap "$TALLY" "$file" "${TIME_LIMIT[@]}" \
      psql -XAtq -v ON_ERROR_STOP=1 -d pgtap -f "$file" || keep_logs pgtap "$SCRATCH/pgtap/log"
  done
  stop_server pgtap
}

run_tap_file() {
  local directory
  directory=$(as_runner mktemp -d "$SCRATCH/t.XXX")
  as_runner env -C "$IDGEN_ROOT" TESTDIR="$directory" scripts/lib/run-tap "$TALLY" "$1" \
    "${TIME_LIMIT[@]}" perl "$1" || keep_logs "$(basename "$1" .t)" "$directory"/tmp_check/log/*
  stop_scratch_processes
  rm -rf "$directory" || true
}

# run_tap DIRECTORY [NAME...]
run_tap() {
  local file
  select_files "$1" .t "${@:2}" || return 0
  unset PGHOST PGPORT PGUSER PGDATABASE
  # What a suite must fetch or build, it does with the caller's rights and settings.
  if [[ -x $1/setup ]]; then
    env -C "$IDGEN_ROOT" IDGEN_CACHE="$IDGEN_SOURCE/build" "$1/setup" || record "$1/setup" 0 1 0
    give_to_runner "$IDGEN_ROOT"
  fi
  for file in "${FILES[@]}"; do run_tap_file "$file"; done
}
