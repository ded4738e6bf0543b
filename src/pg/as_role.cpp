// idgen._as_role(). Planning a query on a table, or altering it, can run functions in its indexes
// and checks. Those are the owner's code, and must not get the rights of a caller who has more.
// SET ROLE would not do, since the code could undo it. CLUSTER and REINDEX switch in the same way.
#include "pg/base/postgres_api.h"

namespace idgen::pg {

IDGEN_SQL_FUNCTION(idgen_as_role) {
  const Oid role = PG_GETARG_OID(0);
  const char* statement = text_to_cstring(PG_GETARG_TEXT_PP(1));
  Oid caller = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&caller, &context);
  if (!has_privs_of_role(caller, role)) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("must have the rights of role \"%s\"", GetUserNameFromId(role, false)));
  }

  // An error undoes both.
  const int level = NewGUCNestLevel();
  if (caller != role) {
    // The owner's own policies hide no row that the caller would see.
    const int policies = has_bypassrls_privilege(caller) ? SECURITY_NOFORCE_RLS : 0;
    SetUserIdAndSecContext(
        role, context | policies | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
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
