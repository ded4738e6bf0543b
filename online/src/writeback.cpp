// Sends what a step writes to the disk as it goes. Left alone, the kernel collects gigabytes and
// writes them at once, and the application's commits wait behind them.
//
// backend_flush_after does this for shared buffers only. An index build and its sort write past
// them, and call no hook meanwhile, so a timer does it here. The hidden setting that marks a
// step switches it, so that PostgreSQL stops it after an error, and starts it in parallel workers.
#include "writeback.h"

#include <fcntl.h>

#include <algorithm>

#include "postgres_api.h"

namespace idgen::online {
namespace {

constexpr int kIntervalMs = 20;
// The kernel hands out the lowest free descriptor, so a higher limit would only waste calls.
constexpr int kMostFiles = 4096;
constexpr int kOtherInherited = 64;

TimestampTz rest_until = 0;

// This is a signal handler, so it cannot ask which files are open. It must not wait for the writes
// either: that would take the report of a failed one away from PostgreSQL's fsync().
void start_writeback() {
  // After a pass that outlasts the interval, PostgreSQL calls again without leaving its signal
  // handler. Without a rest, a busy disk could keep the process there, deaf to a cancel.
  if (GetCurrentTimestamp() < rest_until) {
    return;
  }
  // From PostgreSQL 18 on, the setting leaves out what a process inherits: with io_uring, a
  // descriptor for each other process.
  const int inherited = MaxBackends + NUM_AUXILIARY_PROCS + kOtherInherited;
  for (int file = 0; file < inherited + std::min(max_files_per_process, kMostFiles); ++file) {
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  rest_until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), kIntervalMs / 2);
}

}  // namespace

void switch_writeback(bool on) {
  static const TimeoutId timer = RegisterTimeout(USER_TIMEOUT, start_writeback);
  if (on) {
    // It goes on where it stopped, as a step may be shorter than the interval.
    enable_timeout_every(timer, get_timeout_finish_time(timer), kIntervalMs);
  } else {
    disable_timeout(timer, /*keep_indicator=*/false);
  }
}

}  // namespace idgen::online
