// One request's view of the registry's grants, with the locks and the durability that they need.
#pragma once

#include <optional>
#include <span>

#include "core/registry/rules.h"
#include "pg/storage/lease_table.h"

namespace idgen::pg {

class RegistryTable {
 public:
  // `function` names the request in errors, and `token` is the caller's uuid.
  RegistryTable(const char* function, Datum token);

  // Checks the caller's clock, and finds the era.
  void admit(TimestampTz holder_clock);

  // Both locks last until the transaction ends.
  static void lock_claims();
  // The number's latest grant. Null if it has never had one.
  [[nodiscard]] LeaseRow* lock(Worker worker) const;

  [[nodiscard]] RegistryRow view_of(const LeaseRow& row,
                                    std::optional<Nonce> attempt = std::nullopt) const;
  [[nodiscard]] ClaimPlan plan(WorkerRange range, Millis ttl) const;

  // Writes even when it repeats an answer, so that this commit too waits for the standby.
  void store(LeaseRow* old, const Permit& grant, const char* holder, std::optional<Nonce> attempt,
             bool released = false);

  void close() { table_close(table_, NoLock); }

  [[nodiscard]] const Era& era() const { return era_; }

 private:
  // Each number's latest grant, as committed by now, whatever the transaction's isolation level.
  [[nodiscard]] std::span<LeaseRow> grants(std::optional<Worker> only = std::nullopt) const;

  const char* function_;
  Nonce token_hash_;
  Relation table_;
  Era era_;
};

}  // namespace idgen::pg
