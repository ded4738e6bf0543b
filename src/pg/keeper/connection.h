// One short-lived libpq connection. Every wait is bounded, and notices a shutdown.
#pragma once

#include <initializer_list>

#include "core/base/units.h"
#include "pg/base/postgres_api.h"
#include "pg/keeper/hosts.h"

namespace idgen::pg {

class RegistryConnection {
 public:
  // A connection that is not interruptible finishes its work during a shutdown.
  RegistryConnection(Millis timeout, bool interruptible)
      : timeout_(timeout), interruptible_(interruptible) {}

  [[nodiscard]] bool open(const char* connection_string, const HostOrder& order);

  // Null, with error() set, unless the server committed it without a warning. Lasts until the next.
  [[nodiscard]] const PGresult* run(const char* sql, std::initializer_list<const char*> parameters);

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

  Millis timeout_;
  bool interruptible_;
  Millis ends_at_ = 0;
  PGconn* connection_ = nullptr;
  PGresult* result_ = nullptr;
  const char* error_ = nullptr;
  bool refused_ = false;
  bool timed_out_ = false;
};

}  // namespace idgen::pg
