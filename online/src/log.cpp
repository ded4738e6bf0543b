// The trigger that logs the key of each changed row. A key is its values, one after the other, as
// datumSerialize() writes them, so no DDL on the table can make the trigger fail.
#include <array>

#include "tables.h"

namespace idgen::online {
namespace {

// The trigger's arguments are the log's OID and the numbers of the key's columns.
bytea* key_of(const Trigger& trigger, TupleTableSlot* row) {
  StringInfoData key;
  initStringInfo(&key);
  appendStringInfoSpaces(&key, VARHDRSZ);
  for (int i = 1; i < trigger.tgnargs; ++i) {
    const int number = pg_strtoint32(trigger.tgargs[i]);
    const FormData_pg_attribute& column = *TupleDescAttr(row->tts_tupleDescriptor, number - 1);
    bool is_null = true;
    Datum value = column.attisdropped ? 0 : slot_getattr(row, number, &is_null);
    if (!is_null && column.attlen == -1) {
      value = PointerGetDatum(PG_DETOAST_DATUM(value));
    }
    const int size =
        static_cast<int>(datumEstimateSpace(value, is_null, column.attbyval, column.attlen));
    appendStringInfoSpaces(&key, size);
    char* place = key.data + key.len - size;
    datumSerialize(value, is_null, column.attbyval, column.attlen, &place);
  }
  SET_VARSIZE(key.data, key.len);
  return reinterpret_cast<bytea*>(key.data);
}

void append(Relation log, Relation table, bytea* key) {
  std::array values{ObjectIdGetDatum(RelationGetRelid(table)), PointerGetDatum(key)};
  std::array nulls{false, false};
  simple_heap_insert(log, heap_form_tuple(RelationGetDescr(log), values.data(), nulls.data()));
}

}  // namespace

// _log_change()
IDGEN_SQL_FUNCTION(idgen_online_log_change) {
  const auto* event = reinterpret_cast<TriggerData*>(fcinfo->context);
  if (!CALLED_AS_TRIGGER(fcinfo) || !event->tg_trigger->tgisinternal) {
    elog(ERROR, "only idgen_online may create this trigger");
  }
  const Trigger& trigger = *event->tg_trigger;
  Relation log = table_open(atooid(trigger.tgargs[0]), RowExclusiveLock);
  bytea* key = key_of(trigger, event->tg_trigslot);
  append(log, event->tg_relation, key);
  if (TRIGGER_FIRED_BY_UPDATE(event->tg_event)) {
    bytea* new_key = key_of(trigger, event->tg_newslot);
    if (!datumIsEqual(PointerGetDatum(key), PointerGetDatum(new_key), false, -1)) {
      append(log, event->tg_relation, new_key);
    }
  }
  // The lock stays until the end of the transaction: whoever sets the log aside waits for it.
  table_close(log, NoLock);
  return PointerGetDatum(nullptr);
}

// _start_logging(key_index regclass, log regclass). The trigger is internal, so that no dump holds
// it and DISABLE TRIGGER USER passes it over. It also fires for a subscription's changes, and it is
// dropped with the log.
IDGEN_SQL_FUNCTION(idgen_online_start_logging) {
  const Oid log = PG_GETARG_OID(1);
  Relation table = open_table(IndexGetRelation(PG_GETARG_OID(0), false), ShareRowExclusiveLock);
  Relation index = index_open(PG_GETARG_OID(0), AccessShareLock);

  CreateTrigStmt* statement = makeNode(CreateTrigStmt);
  statement->trigname = pstrdup("idgen_online");
  statement->funcname = lappend(lappend(NIL, makeString(pstrdup("idgen_online"))),
                                makeString(pstrdup("_log_change")));
  statement->row = true;
  statement->timing = TRIGGER_TYPE_AFTER;
  statement->events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
  statement->args = lappend(NIL, makeString(psprintf("%u", log)));
  for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); ++i) {
    statement->args =
        lappend(statement->args, makeString(psprintf("%d", index->rd_index->indkey.values[i])));
  }
  const ObjectAddress trigger = CreateTriggerFiringOn(
      statement, nullptr, RelationGetRelid(table), InvalidOid, InvalidOid, InvalidOid, InvalidOid,
      InvalidOid, nullptr, /*isInternal=*/true, /*in_partition=*/false, TRIGGER_FIRES_ALWAYS);
  const ObjectAddress log_address{RelationRelationId, log, 0};
  recordDependencyOn(&trigger, &log_address, DEPENDENCY_AUTO);

  index_close(index, NoLock);
  table_close(table, NoLock);
  PG_RETURN_VOID();
}

}  // namespace idgen::online
