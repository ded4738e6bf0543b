// idgen.retire_worker(): the way out when a wrong clock has left the checkpoint far ahead.
#include <algorithm>

#include "pg/base/locks.h"
#include "pg/base/timestamps.h"
#include "pg/generator/local_lease.h"
#include "pg/generator/permit.h"
#include "pg/keeper/grant.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/identity.h"
#include "pg/storage/catalog.h"
#include "pg/storage/checkpoint.h"
#include "pg/storage/stored_layout.h"

namespace idgen::pg {
namespace {

// Returns the end of the bars. They are durable before the checkpoint comes down, and like it they
// stay if the transaction rolls back.
UnixMs bar_numbers_and_lower_checkpoint(const Relations& found, const PermitKey& terms) {
  const auto sequences =
      SequencePair::open(found.checkpoint, found.spare_checkpoint, RowExclusiveLock);
  Relation leases = table_open(found.lease, RowExclusiveLock);
  DatabaseState& database = database_state();
  const auto lock = AdvisoryLock::of_database();
  lock.take_or_raise();

  Checkpoint checkpoint(sequences);
  const UnixMs now = wall_ms();
  // setval() can leave a value that no timestamp holds, but no ID lies beyond the layout's end.
  const UnixMs reach = std::max(database.ledger.high_water(), checkpoint.read());
  const UnixMs high_water = std::max(std::min(reach, terms.layout.end()), now + 1);
  bar_used_numbers(leases, terms, high_water, now);
  Checkpoint::flush(checkpoint.lower(now + 1));

  database.ledger.restart_at(now + 1);
  database.lease = {};
  database.claimed = kNoWorker;
  with_server_state([&](ServerState&) { database.published.reset(); });
  ++database.generation;

  lock.release();
  table_close(leases, RowExclusiveLock);
  sequences.close();
  return high_water;
}

// The new number's claim is written with its first permit, which begins with the next tick.
Worker claim_next_number(const Layout& layout) {
  Deadline deadline(kLockWait);
  Permit permit = obtain_permit().permit;
  while (permit.until <= permit.from && permit.from - wall_ms() <= layout.tick_ms &&
         deadline.sleep()) {
    permit = obtain_permit().permit;
  }
  return permit.worker;
}

}  // namespace

IDGEN_SQL_FUNCTION(idgen_retire_worker) {
  PreventCommandIfReadOnly("idgen.retire_worker()");
  const Relations found = relations();
  PermitKey terms{.checkpoint = found.checkpoint, .layout = database_layout(), .identity = {}};
  auto problem = read_server_identity(terms.identity);
  if (!problem) {
    problem = placement_problem(terms.identity.constraint, terms.layout);
  }
  if (problem) {
    raise_error(*problem);
  }

  if (terms.identity.uses_registry && !terms.identity.constraint.worker_id) {
    retire_grant();
  }
  const UnixMs high_water = bar_numbers_and_lower_checkpoint(found, terms);
  alert("worker_retired",
        psprintf("The worker numbers used so far are barred until %s.", time_text(high_water)), 0);
  PG_RETURN_INT32(claim_next_number(terms.layout));
}

}  // namespace idgen::pg
