// The wall clock, which goes into IDs; its times as timestamptz; and the monotonic clock, which
// times every wait.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "core/base/units.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

[[nodiscard]] inline std::int64_t read_clock_ns(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return std::int64_t{time.tv_sec} * 1000 * kNsPerMs + time.tv_nsec;
}

[[nodiscard]] inline UnixNs wall_ns() { return read_clock_ns(CLOCK_REALTIME); }
[[nodiscard]] inline UnixMs wall_ms() { return floor_div(wall_ns(), kNsPerMs); }
[[nodiscard]] inline std::int64_t monotonic_ns() { return read_clock_ns(CLOCK_MONOTONIC); }
[[nodiscard]] inline Millis monotonic_ms() { return monotonic_ns() / kNsPerMs; }

inline constexpr UnixMs kPostgresEpoch = 946'684'800'000;

[[nodiscard]] constexpr TimestampTz to_timestamp(UnixMs time) {
  return (time - kPostgresEpoch) * 1000;
}

// Rounds down. The infinities become instants beyond every layout.
[[nodiscard]] constexpr UnixMs to_unix_ms(TimestampTz time) {
  return floor_div(time, 1000) + kPostgresEpoch;
}

[[nodiscard]] inline Datum timestamp_datum(UnixMs time) {
  return TimestampTzGetDatum(to_timestamp(time));
}

// For messages, in the session's time zone.
[[nodiscard]] inline const char* time_text(UnixMs time) {
  return pstrdup(timestamptz_to_str(to_timestamp(time)));
}

// The bound of a wait. Only the time asleep counts, so a slow disk does not use it up.
class Deadline {
 public:
  explicit Deadline(Millis limit) : left_ns_(limit * kNsPerMs) {}

  // Sleeps, cancellably, for that long or a little less. False, at once, when the time is up.
  [[nodiscard]] bool sleep(std::int64_t nanoseconds) {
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

  // For polling: short sleeps at first, then longer ones.
  [[nodiscard]] bool sleep() {
    poll_ns_ = std::min(poll_ns_ * 2, kLongestSleepNs);
    return sleep(poll_ns_);
  }

  void restart(Millis limit) { left_ns_ = limit * kNsPerMs; }

 private:
  // Callers look at the clock again this often, since it may have been stepped meanwhile.
  static constexpr std::int64_t kLongestSleepNs = 10 * kNsPerMs;

  std::int64_t left_ns_;
  std::int64_t poll_ns_ = 50'000;
};

}  // namespace idgen::pg
