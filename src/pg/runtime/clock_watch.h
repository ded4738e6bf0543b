// Watches the clock for jumps and drift, off the usual path.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/units.h"

namespace idgen::pg {

struct ClockHealth {
  std::optional<std::int64_t> drift_ns;  // the largest known estimate, without its sign
  std::int64_t jumps;
  bool drifting;
  bool jumped_lately;
};

// Raises the alerts that are due.
ClockHealth watch_clock();

// How far this clock is ahead of the registry's, at the least.
void note_registry_offset(std::int64_t offset_ns);

}  // namespace idgen::pg
