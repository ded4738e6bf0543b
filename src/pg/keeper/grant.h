// A backend's side of the keeper: starts it, and takes parts of the server's lease.
#pragma once

#include <optional>

#include "core/generator/local_lease.h"
#include "core/registry/lease_client.h"
#include "pg/base/error.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/shared_memory.h"

namespace idgen::pg {

// Why the keeper's last request came to nothing.
struct KeeperFailure {
  ErrorCode code;
  Text detail;
  Layout layout;
  WorkerConstraint constraint;
  Millis since;  // monotonic; of the first failure in a row
};

struct KeeperState {
  static constexpr const char* kName = "keeper";

  int pid;
  Latch* latch;
  Millis launch_after;  // monotonic; until then one may be on its way
  std::optional<Layout> wanted_layout;
  Layout granted_layout;
  LeaseClient holder;
  bool retire;
  std::optional<KeeperFailure> failure;
};

// Takes a part of the lease, up to a window ahead. Waits a bounded time for one. The error is kBusy
// if a reload has changed the configuration meanwhile.
Result<Permit> take_lease(const Layout& layout, const WorkerConfig& config, Millis window);

struct KeeperStatus {
  int pid;
  std::optional<Permit> lease;
  Result<> next_call;   // a success also if no lease has been asked for
  const char* failure;  // of the last request, or null
};

[[nodiscard]] KeeperStatus keeper_status(const Layout& layout, const WorkerConstraint& constraint);

// Has the keeper give its number back, and claim another.
void retire_lease();

}  // namespace idgen::pg
