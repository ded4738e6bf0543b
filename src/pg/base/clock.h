// The wall clock, which goes into IDs, and the monotonic one, which times every wait.
#pragma once

#include <cstdint>
#include <ctime>

#include "core/base/units.h"

namespace idgen::pg {

[[nodiscard]] inline std::int64_t read_clock_ns(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000 * kNsPerMs + time.tv_nsec;
}

[[nodiscard]] inline UnixNs wall_ns() { return read_clock_ns(CLOCK_REALTIME); }
[[nodiscard]] inline UnixMs wall_ms() { return floor_div(wall_ns(), kNsPerMs); }
[[nodiscard]] inline std::int64_t monotonic_ns() { return read_clock_ns(CLOCK_MONOTONIC); }
[[nodiscard]] inline Millis monotonic_ms() { return monotonic_ns() / kNsPerMs; }

// The bound of a wait. It counts from the first sleep, so a caller that never waits reads no clock.
class Deadline {
 public:
  explicit Deadline(Millis limit) : limit_(limit) {}

  // Sleeps, cancellably, for that long or a little less. False, at once, when the time is up.
  [[nodiscard]] bool sleep(std::int64_t nanoseconds);

  // For polling: short naps at first, then longer ones.
  [[nodiscard]] bool sleep();

 private:
  Millis limit_;
  Millis ends_at_ = 0;
  std::int64_t poll_ns_ = 50'000;
};

}  // namespace idgen::pg
