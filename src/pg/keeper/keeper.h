// What backends ask of the keeper, the background worker that leases the server's number.
#pragma once

#include <optional>

#include "core/generator/local_lease.h"
#include "core/registry/protocol.h"
#include "pg/base/error.h"

namespace idgen::pg {

// Takes a part of the lease, up to a window ahead. Starts the keeper if there is none, and waits a
// bounded time for it. The error is kBusy if a reload has changed the configuration meanwhile.
Result<Lease> take_lease(const Layout& layout, const WorkerConfig& config, Millis window);

struct KeeperStatus {
  int pid;
  std::optional<Lease> lease;
  Result<> next_call;   // a success also if no lease has been asked for
  const char* failure;  // of the last request, or null
};

[[nodiscard]] KeeperStatus keeper_status(const Layout& layout, const WorkerConstraint& constraint);

// Has the keeper give its number back, and claim another.
void retire_lease();

}  // namespace idgen::pg
