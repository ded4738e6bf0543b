// Any role can call the private functions, so each checks that the caller owns what it changes.
#pragma once

#include "pg/base/postgres_api.h"

namespace idgen::pg {

inline Relation open_own(Oid relation) {
  PreventCommandIfReadOnly("idgen.adopt()");
  Relation opened = relation_open(relation, AccessShareLock);
  if (!has_privs_of_role(GetUserId(), opened->rd_rel->relowner)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(opened));
  }
  return opened;
}

}  // namespace idgen::pg
