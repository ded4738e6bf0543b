// Finds an unused sequence number in a tick that has passed. Live IDs count up from zero, so IDs
// for old rows count down from the top.
#pragma once

#include <cstdint>

namespace idgen {

// A number from `lowest` to `highest` that is not `taken`, or `lowest - 1`. Earlier imports have
// left a run of taken numbers at the top, and this finds its end in a logarithmic number of probes.
// It may overlook a gap within such a run.
[[nodiscard]] std::int32_t free_sequence(std::int32_t lowest, std::int32_t highest, auto taken) {
  if (highest < lowest || !taken(highest)) {
    return highest < lowest ? lowest - 1 : highest;
  }
  std::int32_t free = lowest - 1;
  for (std::int64_t step = 1; highest - step > free; step *= 2) {
    const auto probe = static_cast<std::int32_t>(highest - step);
    (taken(probe) ? highest : free) = probe;
  }
  while (highest - free > 1) {
    const std::int32_t probe = free + (highest - free) / 2;
    (taken(probe) ? highest : free) = probe;
  }
  return free;
}

}  // namespace idgen
