// The idgen.* settings, as this process sees them.
#pragma once

#include <optional>

#include "core/generator/step.h"
#include "core/generator/worker_range.h"
#include "pg/base/error.h"

namespace idgen::pg {

inline constexpr int kShortestLeaseMs = 5'000;
inline constexpr int kLongestLeaseMs = 86'400'000;

struct Settings {
  int max_clock_wait = 100;  // milliseconds, like the next three
  int checkpoint_window = 1000;
  int lease_ttl = 60'000;
  int drift_warning = 10;
  bool synchronous_registry = false;
  char* registry = nullptr;
  char* datacenter = nullptr;
  char* worker_id = nullptr;
};

inline Settings settings;

// Where the server's worker number comes from.
struct WorkerConfig {
  bool uses_registry = false;
  WorkerConstraint constraint;

  bool operator==(const WorkerConfig&) const = default;
};

void define_settings();

// Fills in the identity, unless a setting is invalid or a client has hidden the configured value.
[[nodiscard]] std::optional<Error> read_configured_identity(WorkerConfig& identity);

// Set if a client has hidden the value that the server's configuration gives the setting.
[[nodiscard]] std::optional<Error> override_of(const char* name);

[[nodiscard]] std::optional<Error> placement_problem(const WorkerConstraint& constraint,
                                                     const Layout& layout);

[[nodiscard]] ClockPolicy clock_policy(const WorkerConfig& identity);

}  // namespace idgen::pg
