// The one identity that all processes of the server go by.
#pragma once

#include <optional>

#include "pg/base/postgres_api.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/shared_state.h"

namespace idgen::pg {

// A backend reads a reloaded configuration only between statements. Until then it follows those
// that have, so that a long statement does not pull the server back to its old number.
[[nodiscard]] inline std::optional<Error> read_server_identity(WorkerConfig& identity) {
  if (auto problem = read_configured_identity(identity)) {
    return problem;
  }
  with_server_state([&](ServerState& server) {
    if (ConfigReloadPending != 0 && server.identity) {
      identity = *server.identity;
    } else {
      server.identity = identity;
    }
  });
  return std::nullopt;
}

}  // namespace idgen::pg
