// The rows of idgen.lease, which serves both this database's own claims and a registry's grants.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "core/generator/local_lease.h"
#include "core/registry/protocol.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

[[nodiscard]] const char* source_name(LeaseSource source);

struct LeaseRow {
  Worker worker;
  LeaseSource source;
  const char* holder;
  UnixMs valid_from;
  std::optional<UnixMs> valid_until{};

  // A registry's rows alone have the rest.
  std::optional<UnixMs> renewed_at{};
  std::optional<Nonce> token_hash{};  // empty once released
  std::optional<Nonce> attempt{};
  std::optional<UnixMs> era{};

  ItemPointerData location{};
};

// What read_lease_rows() would raise.
Result<> check_lease_table(Relation table);

// Sorted by worker, then by valid_until. With `only`, just that number's.
[[nodiscard]] std::span<LeaseRow> read_lease_rows(Relation table, Snapshot snapshot,
                                                  std::optional<Worker> only = std::nullopt);

[[nodiscard]] HeapTuple lease_tuple(Relation table, const LeaseRow& row);

// All rows as the core sees them, also those of transactions in progress. The installation is the
// OID of idgen.checkpoint.
[[nodiscard]] std::span<const LocalRow> read_local_rows(Relation table, Oid installation);

// "system identifier/database OID/timeline/installation/place/host:port". An extension that was
// dropped took its quarantines and its checkpoint along, so the next one is another holder.
[[nodiscard]] const char* local_holder(Oid installation);

[[nodiscard]] inline Nonce nonce_from_datum(Datum uuid) {
  return std::to_array(DatumGetUUIDP(uuid)->data);
}

}  // namespace idgen::pg
