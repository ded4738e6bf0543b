// The worker number from this database's own lease table. The caller holds the database lock, and
// has the table open with RowExclusiveLock.
#pragma once

#include "core/generator/local_lease.h"
#include "pg/runtime/shared_state.h"
#include "pg/storage/lease_table.h"

namespace idgen::pg {

[[nodiscard]] LeaseSource local_source(const WorkerConstraint& constraint);

// Picks the number, and writes no claim. `checkpoint` is the stored one.
[[nodiscard]] LocalLease pick_local_lease(Relation table, const PermitKey& terms, UnixMs checkpoint,
                                          UnixMs now);

// What the next pick would be. It writes and raises nothing, so any lock on the table will do, and
// the database lock is not needed. Not on a standby.
[[nodiscard]] std::optional<Error> preview_local_lease(Relation table, const PermitKey& terms,
                                                       UnixMs now, LocalLease& lease);

// Writes the claim if it is new. The checkpoint must lie beyond `now` already.
void record_local_lease(Relation table, const PermitKey& terms, const LocalLease& lease,
                        UnixMs now);

// Bars every number under which this database may have issued, until the given time.
void bar_used_numbers(Relation table, const PermitKey& terms, UnixMs until, UnixMs now);

// The end of the bar that idgen.retire_worker() put on the number, or zero.
[[nodiscard]] UnixMs retired_until(Relation table, Worker worker);

}  // namespace idgen::pg
