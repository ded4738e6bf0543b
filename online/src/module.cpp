// The hidden setting that marks a step, and what holds while it is on.
#include "postgres_api.h"
#include "writeback.h"

extern "C" {
PG_MODULE_MAGIC;
}

namespace idgen::online {
namespace {

bool in_step = false;
object_access_hook_type next_hook = nullptr;

void assign_in_step(bool on, void* /*extra*/) {
  if (on != in_step) {
    switch_writeback(on);
  }
}

// While a table has a stand-in, its rows are about to be exchanged, which would undo a TRUNCATE.
void refuse_truncation(ObjectAccessType access, Oid catalog, Oid table, int column,
                       void* argument) {
  if (in_step && access == OAT_TRUNCATE &&
      get_relname_relid(psprintf("stand_in_%u", table), get_namespace_oid("idgen_online", true)) !=
          InvalidOid) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("an event trigger truncates \"%s\" while it is altered", get_rel_name(table)),
            errhint("No table was changed. Disable the trigger for the widening, and call again."));
  }
  if (next_hook != nullptr) {
    next_hook(access, catalog, table, column, argument);
  }
}

}  // namespace

// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier): PostgreSQL chose the name.
extern "C" PGDLLEXPORT void _PG_init() {
  DefineCustomBoolVariable("idgen_online._in_step", "Internal: on while a step runs.", nullptr,
                           &in_step, false, PGC_SUSET,
                           GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, nullptr,
                           assign_in_step, nullptr);
  next_hook = object_access_hook;
  object_access_hook = refuse_truncation;
}

}  // namespace idgen::online
