#include "pg/base/clock.h"

#include <algorithm>

#include "pg/base/postgres_api.h"

namespace idgen::pg {
namespace {

// Callers look at the clock again this often, since it may have been stepped meanwhile.
constexpr std::int64_t kLongestSleepNs = 10 * kNsPerMs;

}  // namespace

bool Deadline::sleep(std::int64_t nanoseconds) {
  if (left_ns_ <= 0) {
    return false;
  }
  const std::int64_t began = monotonic_ns();
  // A latch cannot wait less than a millisecond, which is a whole tick.
  pgstat_report_wait_start(PG_WAIT_EXTENSION);
  pg_usleep(std::min(nanoseconds, kLongestSleepNs) / 1000 + 1);
  pgstat_report_wait_end();
  left_ns_ -= monotonic_ns() - began;
  CHECK_FOR_INTERRUPTS();
  return true;
}

bool Deadline::sleep() {
  poll_ns_ = std::min(poll_ns_ * 2, kLongestSleepNs);
  return sleep(poll_ns_);
}

}  // namespace idgen::pg
