// Speaks the registry's protocol for the keeper.
#pragma once

#include <cstdint>
#include <optional>

#include "core/generator/worker_range.h"
#include "core/registry/lease_client.h"
#include "pg/base/error.h"
#include "pg/keeper/connection.h"

namespace idgen::pg {

struct LeaseRequest {
  Layout layout;
  WorkerConstraint constraint;
  Millis ttl = 0;
};

struct Reply {
  std::optional<Error> problem;
  Permit grant;                                 // for a claim or renewal without a problem
  std::optional<std::int64_t> clock_offset_ns;  // how far our clock is ahead, at the least
};

// Connects for each request. So a fleet of any size needs few connections, and none of them keeps
// the registry from shutting down, or its database from being copied.
class RegistryClient {
 public:
  // True if the connection string is new.
  bool point_at(const char* connection_string);

  Reply send(const Request& request, const LeaseRequest& terms);

 private:
  char* connection_string_ = nullptr;
  HostOrder hosts_;
};

}  // namespace idgen::pg
