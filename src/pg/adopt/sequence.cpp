// The steps in retiring a sequence for which SQL has no statement.
#include "pg/adopt/late_drop.h"
#include "pg/adopt/own.h"
#include "pg/base/nodes.h"
#include "pg/base/subtransaction.h"
#include "pg/storage/sequence_page.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_sequence.h"
#include "nodes/makefuncs.h"
}

namespace idgen::pg {
namespace {

Relation open_own_sequence(Oid id, LOCKMODE mode) {
  Relation sequence = open_own(id);
  if (sequence->rd_rel->relkind != RELKIND_SEQUENCE) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a sequence", RelationGetRelationName(sequence)));
  }
  LockRelation(sequence, mode);
  return sequence;
}

// With the schema, owner and step of another. It only takes that one's place, so the owner needs no
// right to create objects in the schema.
ObjectAddress create_like(const FormData_pg_class& model, char* name) {
  const auto* options =
      reinterpret_cast<Form_pg_sequence>(GETSTRUCT(SearchSysCacheCopy1(SEQRELID, model.oid)));
  Node* step = as_node(makeFloat(psprintf(INT64_FORMAT, options->seqincrement)));
  CreateSeqStmt* statement = makeNode(CreateSeqStmt);
  statement->sequence = makeRangeVar(get_namespace_name(model.relnamespace), name, -1);
  statement->ownerId = model.relowner;
  statement->options = lappend(NIL, makeDefElem(pstrdup("increment"), step, -1));

  Oid caller = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&caller, &context);
  SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, context | SECURITY_LOCAL_USERID_CHANGE);
  const ObjectAddress created = DefineSequence(nullptr, statement);
  SetUserIdAndSecContext(caller, context);
  return created;
}

// Leaves it to no column. An identity gets another sequence, which DROP IDENTITY will drop.
void detach(const FormData_pg_class& sequence) {
  ObjectAddress column{RelationRelationId, InvalidOid, 0};
  const bool is_identity =
      sequenceIsOwned(sequence.oid, DEPENDENCY_INTERNAL, &column.objectId, &column.objectSubId);
  deleteDependencyRecordsForClass(RelationRelationId, sequence.oid, RelationRelationId,
                                  is_identity ? DEPENDENCY_INTERNAL : DEPENDENCY_AUTO);
  if (is_identity) {
    const ObjectAddress stand_in =
        create_like(sequence, psprintf("idgen_identity_%u", sequence.oid));
    recordDependencyOn(&stand_in, &column, DEPENDENCY_INTERNAL);
  }
}

// Until the sequence is dropped, this session's lastval() could give a key from before the move.
void forget_lastval(Oid sequence) {
  bool is_last_used = false;
  static_cast<void>(attempt([&] {
    is_last_used = OidFunctionCall0(F_LASTVAL) == OidFunctionCall1(F_CURRVAL, sequence);
  }));
  if (is_last_used) {
    ResetSequenceCaches();
  }
}

}  // namespace

// As setval(), which would also give this session a currval().
IDGEN_SQL_FUNCTION(idgen_set_sequence) {
  Relation sequence = open_own_sequence(PG_GETARG_OID(0), RowExclusiveLock);
  SequencePage(sequence).set_any(PG_GETARG_INT64(1));
  relation_close(sequence, NoLock);
  PG_RETURN_VOID();
}

// Sessions remember currval() by the sequence's OID, so only a new one makes them forget. It gets
// the name, owner, comment, step and position of the old one, but no grants and no column.
IDGEN_SQL_FUNCTION(idgen_replace_sequence) {
  Relation sequence = open_own_sequence(PG_GETARG_OID(0), AccessExclusiveLock);
  FormData_pg_class old = *sequence->rd_rel;
  const int64 position = SequencePage(sequence).read();
  const bool is_known_elsewhere = sequence->rd_createSubid == InvalidSubTransactionId;
  relation_close(sequence, NoLock);

  RenameRelationInternal(old.oid, psprintf("idgen_replaced_%u", old.oid), true, false);
  detach(old);
  CommandCounterIncrement();
  const Oid successor = create_like(old, NameStr(old.relname)).objectId;
  CreateComments(successor, RelationRelationId, 0, GetComment(old.oid, RelationRelationId, 0));
  CommandCounterIncrement();
  sequence = relation_open(successor, AccessExclusiveLock);
  SequencePage(sequence).set_any(position);
  relation_close(sequence, NoLock);

  if (is_known_elsewhere) {
    forget_lastval(old.oid);
    drop_sequence_late(old.oid);
  } else {
    drop_sequence(old.oid);
  }
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
