// Speaks the registry's protocol for the keeper.
#pragma once

#include <optional>

#include "core/registry/keeper.h"
#include "pg/base/error.h"
#include "pg/keeper/connection.h"

namespace idgen::pg {

struct Reply {
  Result<Lease> lease;                      // empty for a release
  std::optional<Layout> registry_layout{};  // if the registry refused ours
};

// Connects for each request. So a fleet of any size needs few connections, and none of them keeps
// the registry from shutting down, or its database from being copied.
class RegistryClient {
 public:
  // True if the connection string is new.
  bool point_at(const char* connection_string);

  Reply send(const LeaseRequest& request);

 private:
  char* connection_string_ = nullptr;
  HostOrder hosts_;
};

}  // namespace idgen::pg
