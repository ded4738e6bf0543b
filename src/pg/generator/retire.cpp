// idgen.retire_worker(): the way out when a wrong clock has left the checkpoint far ahead.
#include "pg/base/clock.h"
#include "pg/base/locks.h"
#include "pg/generator/database_state.h"
#include "pg/generator/database_store.h"
#include "pg/generator/permit.h"
#include "pg/keeper/keeper.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/worker_config.h"
#include "pg/storage/stored_layout.h"

namespace idgen::pg {
namespace {

// Returns the end of the quarantine. What it writes stays if the transaction rolls back.
UnixMs retire(const Relations& found, const PermitKey& key) {
  DatabaseStore store = DatabaseStore::open(found, key);
  AdvisoryLock::of_database().take_or_raise();
  PermitIssuer issuer = read_issuer();
  const auto until = issuer.retire(store, key, settings.checkpoint_window);
  write_issuer_and_unlock(issuer);
  store.close();
  if (!until) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot retire worker number %d while idgen.worker_id asks for it",
                   key.config.constraint.worker_id.value_or(0)),
            errhint("Set idgen.worker_id to a number that this database has not used, reload, "
                    "and call idgen.retire_worker() again."));
  }
  return *until;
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
  const PermitKey key{found.checkpoint, database_layout(), value_or_raise(server_worker_config())};
  value_or_raise(check_constraint(key.config.constraint, key.layout));

  if (key.config.uses_registry && calls_only_as_owner(fcinfo)) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied to retire the server's worker number"),
            errdetail("With idgen.registry, all databases of the server share one number."),
            errhint("Ask a superuser to call idgen.retire_worker(), or to grant EXECUTE on it."));
  }
  if (key.config.uses_registry && !key.config.constraint.worker_id) {
    retire_lease();
  }
  const UnixMs until = retire(found, key);
  alert(alerts::kWorkerRetired,
        psprintf("The worker numbers used so far are in quarantine until %s.", time_text(until)));
  PG_RETURN_INT32(claim_next_number(key.layout));
}

}  // namespace idgen::pg
