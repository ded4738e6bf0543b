// One short-lived libpq connection. Every wait is bounded, and notices a shutdown.
#pragma once

#include <array>
#include <initializer_list>

#include "core/base/units.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

// The order in which the hosts of idgen.registry are tried. Without blocking, libpq never gives up
// on a host that hangs, and it always settles for the first one that lets it in.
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

class RegistryConnection {
 public:
  // A connection that is not interruptible finishes its work during a shutdown.
  explicit RegistryConnection(bool interruptible) : interruptible_(interruptible) {}

  [[nodiscard]] bool open(const char* connection_string, const HostOrder& order, Millis timeout);

  // Null, with error() set, unless the commit ran to its end. The result lasts until the next one.
  [[nodiscard]] const PGresult* run(const char* sql, std::initializer_list<const char*> parameters,
                                    Millis timeout);

  void reorder_after_failure(HostOrder& order) const;

  void close();

  [[nodiscard]] const char* error() const { return error_; }
  // The server's answer, if that was the error.
  [[nodiscard]] const PGresult* server_error() const { return refused_ ? result_ : nullptr; }

 private:
  bool await(int events);
  bool await_result();
  bool fail(const char* message);
  static void note_warning(void* self, const PGresult* notice);

  bool interruptible_;
  Millis timeout_ = 0;
  Millis ends_at_ = 0;
  PGconn* connection_ = nullptr;
  PGresult* result_ = nullptr;
  const char* error_ = nullptr;
  bool refused_ = false;
  bool timed_out_ = false;
};

}  // namespace idgen::pg
