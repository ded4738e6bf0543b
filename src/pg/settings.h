// The idgen.* settings, as this process sees them.
#pragma once

#include <optional>

#include "core/generator.h"
#include "core/worker_range.h"
#include "pg/problem.h"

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
struct Identity {
  bool uses_registry = false;
  Placement placement;

  bool operator==(const Identity&) const = default;
};

void define_settings();

// Fills in the identity, unless a setting is invalid or a client has hidden the configured value.
[[nodiscard]] std::optional<Problem> read_configured_identity(Identity& identity);

// Set if a client has hidden the value that the server's configuration gives the setting.
[[nodiscard]] std::optional<Problem> override_of(const char* name);

[[nodiscard]] std::optional<Problem> placement_problem(const Placement& placement,
                                                       const Layout& layout);

[[nodiscard]] ClockPolicy clock_policy(const Identity& identity);

}  // namespace idgen::pg
