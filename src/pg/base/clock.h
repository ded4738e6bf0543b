// The wall clock, which goes into IDs, and the monotonic one, which times every wait.
#pragma once

#include <cstdint>
#include <ctime>

#include "core/base/units.h"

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

// The bound of a wait. Only the time asleep counts, so a slow disk does not use it up.
class Deadline {
 public:
  explicit Deadline(Millis limit) : left_ns_(limit * kNsPerMs) {}

  // Sleeps, cancellably, for that long or a little less. False, at once, when the time is up.
  [[nodiscard]] bool sleep(std::int64_t nanoseconds);

  // For polling: short sleeps at first, then longer ones.
  [[nodiscard]] bool sleep();

  void restart(Millis limit) { left_ns_ = limit * kNsPerMs; }

 private:
  std::int64_t left_ns_;
  std::int64_t poll_ns_ = 50'000;
};

}  // namespace idgen::pg
