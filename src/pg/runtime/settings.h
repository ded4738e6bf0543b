// The idgen.* settings, as this process sees them.
#pragma once

#include "pg/base/error.h"

namespace idgen::pg {

inline constexpr int kWidestWindowMs = 60'000;
inline constexpr int kShortestLeaseMs = 5'000;
inline constexpr int kLongestLeaseMs = 86'400'000;

struct Settings {
  int max_clock_wait = 100;  // milliseconds, like the next three
  int checkpoint_window = 1000;
  int lease_ttl = 60'000;
  int drift_warning = 10;
  bool synchronous_registry = false;

  // Processes can disagree about these three: act only on server_worker_config().
  char* registry = nullptr;
  char* datacenter = nullptr;
  char* worker_id = nullptr;
};

inline Settings settings;

void define_settings();

// Fails if the value that the server's configuration gives the setting is gone from this process.
Result<> check_server_setting(const char* name);

}  // namespace idgen::pg
