// The order in which the keeper tries the hosts of idgen.registry. Without blocking, libpq never
// gives up on a host that hangs, and it always settles for the first one that lets it in.
#pragma once

#include <array>

#include "pg/base/postgres_api.h"

namespace idgen::pg {

class HostOrder {
 public:
  // Rotates the lists so that the host which this connection got to comes last. True if
  // there were hosts after it.
  bool put_last(PGconn* connection);

  // Back to the connection string's own order.
  void reset();

  // Each replaces the connection string's list, unless it is null.
  [[nodiscard]] const char* hosts() const { return lists_[0]; }
  [[nodiscard]] const char* addresses() const { return lists_[1]; }
  [[nodiscard]] const char* ports() const { return lists_[2]; }

 private:
  std::array<char*, 3> lists_{};  // in TopMemoryContext
};

}  // namespace idgen::pg
