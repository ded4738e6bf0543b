// The rights of a relation's owner.
#pragma once

#include "pg/base/postgres_api.h"

namespace idgen::pg {

// Any role can call the private functions, so each checks that the caller owns what it changes.
inline Relation open_own(Oid relation) {
  PreventCommandIfReadOnly("idgen.adopt()");
  Relation opened = relation_open(relation, AccessShareLock);
  if (!has_privs_of_role(GetUserId(), opened->rd_rel->relowner)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(opened));
  }
  return opened;
}

// Index expressions are the owner's code, and must not run with the caller's rights. After an
// error, the abort of the transaction restores the user and the settings.
template <typename Work>
void run_as_owner(Relation table, const Work& work) {
  Oid user = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&user, &context);
  SetUserIdAndSecContext(table->rd_rel->relowner, context | SECURITY_RESTRICTED_OPERATION);
  const int settings = NewGUCNestLevel();
  work();
  AtEOXact_GUC(false, settings);
  SetUserIdAndSecContext(user, context);
}

}  // namespace idgen::pg
