// Alerts go to the log and to shared memory, where no rollback reaches them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/base/units.h"
#include "pg/base/error.h"

namespace idgen::pg {

// Each error is a kind of alert too.
enum class Alert : std::uint8_t {
  kClockWait,
  kClockJumpedBack,
  kClockJumpedForward,
  kClockDrift,
  kRegistryFailure,
  kLeaseRestored,
  kRegistryLeft,
  kRegistryBloated,
  kWorkerReused,
  kWorkerRetired,
  kCheckpointLowered,
  kCheckpointLost,
  kLayoutChanged,
  kLayoutEnding,
};

struct AlertKind {
  const char* name;  // public, and never changes
  bool concerns_server = false;
  Millis quiet = 10'000;  // for that long, repeats in the same database are only counted
};

// In the order of Alert.
inline constexpr auto kAlertKinds = std::to_array<AlertKind>({
    {.name = "clock_wait"},
    {.name = "clock_jumped_back", .concerns_server = true},
    {.name = "clock_jumped_forward", .concerns_server = true},
    {.name = "clock_drift", .concerns_server = true, .quiet = 60'000},
    {.name = "registry_failure", .concerns_server = true},
    {.name = "lease_restored", .concerns_server = true},
    {.name = "registry_left"},
    {.name = "registry_bloated", .quiet = 60'000},
    {.name = "worker_reused"},
    {.name = "worker_retired", .quiet = 0},
    {.name = "checkpoint_lowered"},
    {.name = "checkpoint_lost"},
    {.name = "layout_changed"},
    {.name = "layout_ending", .quiet = 3'600'000},
});

static_assert(kAlertKinds.size() == static_cast<std::size_t>(Alert::kLayoutEnding) + 1);

void alert(Alert kind, const char* message);
void alert(const Error& error);

// A message in shared memory.
using Text = std::array<char, 512>;

// Clips at a character's end.
void copy_text(Text& target, const char* source);

}  // namespace idgen::pg
