// idgen._as_owner(). Planning a query on a table, or altering it, can run functions in its indexes
// and checks. Those are the owner's code, and must not get the rights of a caller who has more.
// SET ROLE would not do, since the code could undo it. CLUSTER and REINDEX switch in the same way.
#include "pg/base/postgres_api.h"

namespace idgen::pg {

IDGEN_SQL_FUNCTION(idgen_as_owner) {
  const Oid table = PG_GETARG_OID(0);
  const char* statement = text_to_cstring(PG_GETARG_TEXT_PP(1));
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
  if (row == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
            errmsg("relation with OID %u does not exist", table));
  }
  const auto* relation = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
  Oid caller = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&caller, &context);
  if (!has_privs_of_role(caller, relation->relowner)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, NameStr(relation->relname));
  }

  // An error undoes both.
  const int level = NewGUCNestLevel();
  if (caller != relation->relowner) {
    SetUserIdAndSecContext(relation->relowner,
                           context | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
  }
  MemoryContext result_context = CurrentMemoryContext;
  SPI_connect();
  if (SPI_execute(statement, false, 0) < 0) {
    elog(ERROR, "could not run \"%s\"", statement);
  }
  const char* value = SPI_tuptable != nullptr && SPI_processed > 0
                          ? SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)
                          : nullptr;
  value = value != nullptr ? MemoryContextStrdup(result_context, value) : nullptr;
  SPI_finish();
  AtEOXact_GUC(false, level);
  SetUserIdAndSecContext(caller, context);
  if (value == nullptr) {
    PG_RETURN_NULL();
  }
  return CStringGetTextDatum(value);
}

}  // namespace idgen::pg
