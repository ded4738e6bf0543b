// The two triggers that follow a table's changes. The first logs the key of each changed row: its
// values, one after the other, as datumSerialize() writes them. The second takes over once the twin
// has caught up, and writes to the twin itself. No DDL on the table can make either fail.
#include <array>

#include "compat.h"
#include "rows.h"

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

void append(const TriggerData& event, bytea* key) {
  Relation log = table_open(atooid(event.tg_trigger->tgargs[0]), RowExclusiveLock);
  std::array values{ObjectIdGetDatum(RelationGetRelid(event.tg_relation)), PointerGetDatum(key)};
  std::array nulls{false, key == nullptr};
  heap_insert(log, heap_form_tuple(RelationGetDescr(log), values.data(), nulls.data()),
              GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, nullptr);
  // The lock stays until the end of the transaction: whoever sets the log aside waits for it.
  table_close(log, NoLock);
}

const TriggerData& event_of(FunctionCallInfo fcinfo) {
  const auto* event = reinterpret_cast<TriggerData*>(fcinfo->context);
  if (!CALLED_AS_TRIGGER(fcinfo) || !event->tg_trigger->tgisinternal) {
    elog(ERROR, "only idgen_online may create this trigger");
  }
  return *event;
}

void mirror_row(const TriggerData& event, const Tables& tables, Relation index,
                Relation twin_index) {
  TupleTableSlot* new_row =
      TRIGGER_FIRED_BY_UPDATE(event.tg_event) ? event.tg_newslot : event.tg_trigslot;
  Key old_key{};
  Key new_key{};
  bool key_changes = false;
  for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); ++i) {
    const int number = index->rd_index->indkey.values[i];
    const auto* column = TupleDescAttr(tables.table->rd_att, number - 1);
    old_key.values[i] = slot_getattr(event.tg_trigslot, number, &old_key.nulls[i]);
    new_key.values[i] = slot_getattr(new_row, number, &new_key.nulls[i]);
    key_changes =
        key_changes || old_key.nulls[i] || new_key.nulls[i] ||
        !datumIsEqual(old_key.values[i], new_key.values[i], column->attbyval, column->attlen);
  }
  mirror_key(tables, index, twin_index, old_key);
  if (key_changes) {
    mirror_key(tables, index, twin_index, new_key);
  }
}

// False if the twin no longer fits the table.
bool mirror(const TriggerData& event, Relation index, Relation twin_index) {
  const Tables tables{event.tg_relation,
                      table_open(twin_index->rd_index->indrelid, RowExclusiveLock)};
  const bool fits = index->rd_index->indisvalid &&
                    column_difference(tables.table, tables.twin, Widening::allowed) == nullptr;
  if (fits) {
    mirror_row(event, tables, index, twin_index);
  }
  table_close(tables.twin, NoLock);
  return fits;
}

// The trigger is internal, so that no dump holds it and DISABLE TRIGGER USER passes it over. It
// also fires for a subscription's changes, and it is dropped with the log.
void create_trigger(Oid key_index, Oid log, const char* function, List* arguments) {
  Relation table = open_table(IndexGetRelation(key_index, false), ShareRowExclusiveLock);
  CreateTrigStmt* statement = makeNode(CreateTrigStmt);
  statement->trigname = pstrdup("idgen_online");
  statement->funcname =
      lappend(lappend(NIL, makeString(pstrdup("idgen_online"))), makeString(pstrdup(function)));
  statement->row = true;
  statement->timing = TRIGGER_TYPE_AFTER;
  statement->events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
  statement->args = lcons(makeString(psprintf("%u", log)), arguments);
  const ObjectAddress trigger = CreateTriggerFiringOn(
      statement, nullptr, RelationGetRelid(table), InvalidOid, InvalidOid, InvalidOid, InvalidOid,
      InvalidOid, nullptr, /*isInternal=*/true, /*in_partition=*/false, TRIGGER_FIRES_ALWAYS);
  const ObjectAddress log_address{RelationRelationId, log, 0};
  recordDependencyOn(&trigger, &log_address, DEPENDENCY_AUTO);
  table_close(table, NoLock);
}

}  // namespace

// _log_change()
IDGEN_SQL_FUNCTION(idgen_online_log_change) {
  const TriggerData& event = event_of(fcinfo);
  bytea* key = key_of(*event.tg_trigger, event.tg_trigslot);
  append(event, key);
  if (TRIGGER_FIRED_BY_UPDATE(event.tg_event)) {
    bytea* new_key = key_of(*event.tg_trigger, event.tg_newslot);
    if (!datumIsEqual(PointerGetDatum(key), PointerGetDatum(new_key), false, -1)) {
      append(event, new_key);
    }
  }
  return Datum{};
}

// _mirror_change(). Its arguments are the OIDs of the log and of the two key indexes. A change that
// it cannot follow leaves an entry in the log, for which the widening is given up.
IDGEN_SQL_FUNCTION(idgen_online_mirror_change) {
  const TriggerData& event = event_of(fcinfo);
  const std::array indexes{try_relation_open(atooid(event.tg_trigger->tgargs[1]), AccessShareLock),
                           try_relation_open(atooid(event.tg_trigger->tgargs[2]), AccessShareLock)};
  if (indexes[0] == nullptr || indexes[1] == nullptr || !mirror(event, indexes[0], indexes[1])) {
    append(event, nullptr);
  }
  for (Relation index : indexes) {
    if (index != nullptr) {
      relation_close(index, AccessShareLock);
    }
  }
  return Datum{};
}

// _start_logging(key_index regclass, log regclass)
IDGEN_SQL_FUNCTION(idgen_online_start_logging) {
  Relation index = index_open(PG_GETARG_OID(0), AccessShareLock);
  List* columns = NIL;
  for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); ++i) {
    columns = lappend(columns, makeString(psprintf("%d", index->rd_index->indkey.values[i])));
  }
  index_close(index, NoLock);
  create_trigger(PG_GETARG_OID(0), PG_GETARG_OID(1), "_log_change", columns);
  PG_RETURN_VOID();
}

// _start_mirroring(key_index regclass, log regclass, twin_key_index regclass)
IDGEN_SQL_FUNCTION(idgen_online_start_mirroring) {
  create_trigger(PG_GETARG_OID(0), PG_GETARG_OID(1), "_mirror_change",
                 lappend(lappend(NIL, makeString(psprintf("%u", PG_GETARG_OID(0)))),
                         makeString(psprintf("%u", PG_GETARG_OID(2)))));
  PG_RETURN_VOID();
}

}  // namespace idgen::online
