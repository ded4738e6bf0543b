// Units of time. The core never reads a clock: time is always an argument.
#pragma once

#include <cstdint>

namespace idgen {

using UnixMs = std::int64_t;  // a wall-clock instant
using UnixNs = std::int64_t;  // the same, as the clock shows it
using Millis = std::int64_t;  // a duration
using Tick = std::int64_t;    // a layout's unit of time, counted from its epoch
using Worker = std::int32_t;

inline constexpr Worker kNoWorker = -1;
inline constexpr std::int64_t kNsPerMs = 1'000'000;

// The factor of Fibonacci hashing.
inline constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

// Rounds down, also below zero. The divisor is positive.
[[nodiscard]] constexpr std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace idgen
