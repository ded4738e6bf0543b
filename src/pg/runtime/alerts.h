// Alerts go to the log and to shared memory, where no rollback reaches them.
#pragma once

#include <array>

#include "core/base/units.h"
#include "pg/base/error.h"

namespace idgen::pg {

struct AlertKind {
  const char* name;  // public, and never changes
  bool concerns_server = false;
  Millis quiet = 10'000;  // for that long, repeats in the same database are only counted
};

namespace alerts {
inline constexpr AlertKind kClockWait{.name = "clock_wait"};
inline constexpr AlertKind kClockJumpedBack{.name = "clock_jumped_back", .concerns_server = true};
inline constexpr AlertKind kClockJumpedForward{.name = "clock_jumped_forward",
                                               .concerns_server = true};
inline constexpr AlertKind kClockDrift{
    .name = "clock_drift", .concerns_server = true, .quiet = 60'000};
inline constexpr AlertKind kRegistryFailure{.name = "registry_failure", .concerns_server = true};
inline constexpr AlertKind kLeaseRestored{.name = "lease_restored", .concerns_server = true};
inline constexpr AlertKind kRegistryLeft{.name = "registry_left"};
inline constexpr AlertKind kRegistryBloated{.name = "registry_bloated", .quiet = 60'000};
inline constexpr AlertKind kWorkerReused{.name = "worker_reused"};
inline constexpr AlertKind kWorkerRetired{.name = "worker_retired", .quiet = 0};
inline constexpr AlertKind kCheckpointLowered{.name = "checkpoint_lowered"};
inline constexpr AlertKind kCheckpointLost{.name = "checkpoint_lost"};
inline constexpr AlertKind kLayoutChanged{.name = "layout_changed"};
inline constexpr AlertKind kLayoutEnding{.name = "layout_ending", .quiet = 3'600'000};
}  // namespace alerts

void alert(const AlertKind& kind, const char* message);

// Each error is a kind of alert too.
void alert(const Error& error);

// A message in shared memory.
using Text = std::array<char, 512>;

// Clips at a character's end.
void copy_text(Text& target, const char* source);

}  // namespace idgen::pg
