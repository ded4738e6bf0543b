// Takes idgen's sequences off the list of what subscriptions copy; sql/install/subscriptions.sql
// says why. No worker sees the list before the statement that has made it commits.
#include <initializer_list>

#include "pg/base/postgres_api.h"

extern "C" {
#include "catalog/pg_subscription_rel.h"
#include "commands/event_trigger.h"
}

namespace idgen::pg {

IDGEN_SQL_FUNCTION(idgen_guard_sequences) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
    elog(ERROR, "not called as an event trigger");
  }
  const Oid schema = get_func_namespace(fcinfo->flinfo->fn_oid);
  for (const char* name :
       {"checkpoint", "spare_checkpoint", "_checkpoint_lead", "seal_epoch", "seal_shape"}) {
    if (const Oid sequence = get_relname_relid(name, schema)) {
      RemoveSubscriptionRel(InvalidOid, sequence);
    }
  }
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
