// Which IDs a layout has, and which of them belong to an instant.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/layout/layout.h"

namespace idgen {

[[nodiscard]] constexpr std::int64_t last_id(const Layout& layout) {
  return INT64_MAX >> (kIdBits - layout.total_bits());
}

[[nodiscard]] constexpr bool has_id(const Layout& layout, std::int64_t id) {
  return static_cast<std::uint64_t>(id) >> layout.total_bits() == 0;
}

// Keys from a sequence tell no time. They fit an integer, or else read as the layout's first hour.
// This is the first tick whose IDs lie above all of those. It may be beyond the layout's end.
[[nodiscard]] constexpr Tick first_timed_tick(const Layout& layout) {
  constexpr Millis kHour = 3'600'000;
  return std::max<Tick>((kHour - 1) / layout.tick_ms,
                        INT32_MAX >> std::min(layout.time_shift(), 31)) +
         1;
}

[[nodiscard]] constexpr std::int64_t first_timed_id(const Layout& layout) {
  const Tick tick = first_timed_tick(layout);
  return tick >> (kIdBits - layout.time_shift()) == 0 ? tick << layout.time_shift() : INT64_MAX;
}

// When that tick begins, or the layout ends.
[[nodiscard]] constexpr UnixMs first_timed_ms(const Layout& layout) {
  return layout.start_of(std::min(first_timed_tick(layout), layout.ticks()));
}

// The two bounds take any instant. Outside the layout's life the lower is above the upper, except
// after the end of a 63-bit layout: there both are INT64_MAX, which is never issued.

[[nodiscard]] constexpr std::int64_t lowest_id_at(const Layout& layout, UnixMs time) {
  if (time < layout.epoch) {
    return 0;
  }
  if (time >= layout.end()) {
    return last_id(layout) == INT64_MAX ? INT64_MAX : last_id(layout) + 1;
  }
  return layout.encode({.tick = layout.tick_at(time), .worker = 0, .sequence = 0});
}

[[nodiscard]] constexpr std::int64_t highest_id_at(const Layout& layout, UnixMs time) {
  if (time < layout.epoch) {
    return -1;
  }
  if (time >= layout.end()) {
    return last_id(layout);
  }
  return layout.encode({.tick = layout.tick_at(time),
                        .worker = layout.workers() - 1,
                        .sequence = layout.ids_per_tick() - 1});
}

}  // namespace idgen
