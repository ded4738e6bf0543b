// One request's view of idgen.lease and idgen.registry_era.
#pragma once

#include <optional>
#include <span>

#include "core/registry/rules.h"
#include "pg/storage/lease_table.h"

namespace idgen::pg {

// Shorter than any keeper waits. Requests that were given up would otherwise pile up behind a lock,
// and use up the registry's connections.
inline constexpr Millis kRegistryLockWait = 2000;

class RegistryTables {
 public:
  RegistryTables();

  // Records the era if it is new. The caller has checked our clock against the holder's.
  [[nodiscard]] Era era() const;

  // Each number's latest grant, as committed by now, whatever the transaction's isolation level.
  [[nodiscard]] std::span<Grant> grants() const;

  // Keeps the registry's own database from taking a number, until the next lock() or store(), and
  // returns the rows that it goes by. It sees a stored grant even before that is committed.
  [[nodiscard]] std::span<const LocalRow> hold_database();

  // Locks the number until the transaction ends, and returns its latest grant.
  std::optional<Grant> lock(Worker worker);

  // Replaces the grant of the number that was locked last. A null holder keeps the row's label.
  void store(const Grant& grant, const char* holder = nullptr);

  void close() { table_close(leases_, NoLock); }

 private:
  void release_database();
  [[nodiscard]] std::span<LeaseRow> latest_rows(std::optional<Worker> only) const;

  Relation leases_;
  std::optional<Worker> locked_;
  LeaseRow* locked_row_ = nullptr;
  bool holds_database_ = false;
};

}  // namespace idgen::pg
