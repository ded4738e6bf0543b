// ADD COLUMN p snowflake REFERENCES parent fills the old rows with new IDs. PostgreSQL then skips
// the check of the foreign key, because the column has no default of its own. An event trigger on
// table_rewrite refuses that.
#include "pg/base/nodes.h"
#include "pg/storage/catalog.h"

extern "C" {
#include "catalog/dependency.h"
#include "commands/event_trigger.h"
}

namespace idgen::pg {
namespace {

bool defaults_to_new_id(Form_pg_attribute column) {
  if (column->atthasdef || get_typtype(column->atttypid) != TYPTYPE_DOMAIN) {
    return false;
  }
  bool found = false;
  for_each_node(get_typdefault(column->atttypid), [&](Node* node) {
    found |= IsA(node, FuncExpr) &&
             getExtensionOfObject(ProcedureRelationId, castNode(FuncExpr, node)->funcid) ==
                 get_extension_oid("idgen", false);
  });
  return found;
}

// Whether this transaction has added the column, and the table has a row from before that.
bool is_being_filled(Relation table, AttrNumber number) {
  HeapTuple column = SearchSysCacheCopyAttNum(RelationGetRelid(table), number);
  if (!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(column->t_data))) {
    return false;
  }
  TableScanDesc scan = table_beginscan_strat(table, SnapshotSelf, 0, nullptr, false, false);
  HeapTuple row = heap_getnext(scan, ForwardScanDirection);
  const bool lacks_it = row != nullptr && HeapTupleHeaderGetNatts(row->t_data) < number;
  table_endscan(scan);
  return lacks_it;
}

}  // namespace

IDGEN_SQL_FUNCTION(idgen_guard_foreign_keys) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
    elog(ERROR, "not called as an event trigger");
  }
  if ((DatumGetInt32(OidFunctionCall0(F_PG_EVENT_TRIGGER_TABLE_REWRITE_REASON)) &
       AT_REWRITE_DEFAULT_VAL) == 0) {
    PG_RETURN_VOID();
  }
  Relation table = relation_open(
      DatumGetObjectId(OidFunctionCall0(F_PG_EVENT_TRIGGER_TABLE_REWRITE_OID)), NoLock);
  const auto* keys = static_cast<List*>(copyObjectImpl(RelationGetFKeyList(table)));
  for (const auto* key : items<ForeignKeyCacheInfo>(keys)) {
    for (const AttrNumber number : std::span(key->conkey, key->nkeys)) {
      Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
      if (table->rd_tableam == GetHeapamTableAmRoutine() && defaults_to_new_id(column) &&
          is_being_filled(table, number)) {
        ereport(ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
                errmsg("cannot add foreign key column \"%s\" of type %s to a table with rows",
                       NameStr(column->attname), format_type_be(column->atttypid)),
                errdetail("The type would give each row a new ID, which refers to nothing."),
                errhint("Use bigint for a foreign key."));
      }
    }
  }
  relation_close(table, NoLock);
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
