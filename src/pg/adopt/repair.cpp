// The steps of an adoption for which SQL has no statement.
#include "pg/adopt/own.h"
#include "pg/base/compat.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_proc.h"
}

namespace idgen::pg {

// _touch_function(routine oid, altered regclass). The function may be another role's, as a shared
// trigger function often is. No value changes.
IDGEN_SQL_FUNCTION(idgen_touch_function) {
  relation_close(open_own(PG_GETARG_OID(1)), NoLock);
  Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
  TupleTableSlot* latest = table_slot_create(catalog, nullptr);
  HeapTuple row = SearchSysCacheCopy1(PROCOID, PG_GETARG_DATUM(0));
  TM_FailureData failure{};
  // Locking first waits for another widening that has touched it, where an update would fail.
  if (row != nullptr &&
      table_tuple_lock(catalog, &row->t_self, GetActiveSnapshot(), latest,
                       GetCurrentCommandId(true), LockTupleNoKeyExclusive, LockWaitBlock,
                       TUPLE_LOCK_FLAG_FIND_LAST_VERSION, &failure) == TM_Ok) {
    row = ExecCopySlotHeapTuple(latest);
    CatalogTupleUpdate(catalog, &row->t_self, row);
    CommandCounterIncrement();
  }
  ExecDropSingleTupleTableSlot(latest);
  table_close(catalog, RowExclusiveLock);
  PG_RETURN_VOID();
}

// _name_not_null(partition regclass, col name, constraint_name name)
IDGEN_SQL_FUNCTION(idgen_name_not_null) {
  const Oid table = PG_GETARG_OID(0);
  relation_close(open_own(table), NoLock);
  LockRelationOid(table, AccessExclusiveLock);
  const Oid constraint = not_null_constraint(table, NameStr(*PG_GETARG_NAME(1)));
  const char* name = NameStr(*PG_GETARG_NAME(2));
  if (constraint != InvalidOid && get_relation_constraint_oid(table, name, true) != constraint) {
    RenameConstraintById(constraint, name);
  }
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
