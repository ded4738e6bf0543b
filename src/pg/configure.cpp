// Changes of the layout: idgen.configure(), and the trigger that watches every other way.
// plan_layout_change() decides; this takes the locks and carries its plan out.
#include "pg/base/compat.h"
#include "pg/generator/database_state.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

LayoutFacts current_facts(Relation table) {
  const Relations found = relations();
  IDGEN_ASSERT(RelationGetRelid(table) == found.stored_layout);
  return read_layout_facts(found, table, layout_in_use(found.checkpoint));
}

// Sends nothing to subscribers, which would stop if they lacked the extension.
void insert_row(Relation table, const Layout& layout) {
  value_or_raise(check_no_index(table));
  heap_insert(table, layout_row(table, layout), GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL,
              nullptr);
  CommandCounterIncrement();
}

void replace_rows(Relation table, const Layout& layout) {
  if (has_rows(table)) {
    LockRelation(table, AccessExclusiveLock);
    CheckTableNotInUse(table, "idgen.configure()");
    give_empty_storage(table);
  }
  insert_row(table, layout);
  CacheInvalidateRelcache(table);
  CommandCounterIncrement();

  if (GetAllTablesPublications() != NIL) {
    ereport(WARNING, errmsg("subscribers that are already in sync do not receive the layout"),
            errhint("Run idgen.configure() on each of them too."));
  }
}

LayoutPlan::Action apply(Relation table, const LayoutFacts& facts, const LayoutChange& change) {
  const LayoutPlan plan = plan_layout_change(facts, change);
  switch (plan.action) {
    case LayoutPlan::kRefuse:
      raise_error({ErrorCode::kLayoutFrozen,
                   psprintf("The layout is \"%s\", and would become \"%s\".",
                            layout_text(plan.layout), layout_text(plan.refused))});
    case LayoutPlan::kUnreadable:
      raise_error(resolved_layout(facts).error());
    case LayoutPlan::kReplaceRows:
      if (!facts.frozen) {
        check_new_layout(plan.layout);
      }
      if (facts.row && *facts.row != plan.layout) {
        note_layout_replaced();
      }
      replace_rows(table, plan.layout);
      break;
    case LayoutPlan::kAddRow:
      LockRelation(table, RowExclusiveLock);  // keeps out a change, but not a first ID
      insert_row(table, plan.layout);
      break;
    case LayoutPlan::kKeep:
      break;
  }
  IDGEN_ASSERT(!facts.frozen || facts.frozen == plan.layout);
  write_layout_comment(plan.layout);
  return plan.action;
}

LayoutChange change_in(const TriggerData& event) {
  if (TRIGGER_FIRED_BY_TRUNCATE(event.tg_event)) {
    return {TRIGGER_FIRED_AFTER(event.tg_event) ? LayoutChange::kAfterTruncate
                                                : LayoutChange::kBeforeTruncate};
  }
  IDGEN_ASSERT(TRIGGER_FIRED_FOR_ROW(event.tg_event));
  return {
      TRIGGER_FIRED_BY_INSERT(event.tg_event) ? LayoutChange::kInserted : LayoutChange::kRemoved,
      layout_in_row(event.tg_relation, event.tg_trigtuple)};
}

}  // namespace

IDGEN_SQL_FUNCTION(idgen_configure) {
  PreventCommandIfReadOnly("idgen.configure()");
  if (PG_ARGISNULL(0)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("layout must not be null"));
  }
  const Layout wanted = layout_from_datum(PG_GETARG_DATUM(0));
  const Relations found = relations();

  // A migration that is run again takes no lock that it would keep.
  const auto current = try_database_layout();
  if (current && *current == wanted && read_frozen_layout(found) == wanted) {
    write_layout_comment(wanted);
    PG_RETURN_VOID();
  }
  Relation table = table_open(found.stored_layout, kLayoutChangeLock);
  const auto action = apply(table, current_facts(table), {LayoutChange::kConfigure, wanted});
  table_close(table, action == LayoutPlan::kReplaceRows ? NoLock : kLayoutChangeLock);
  PG_RETURN_VOID();
}

IDGEN_SQL_FUNCTION(idgen_guard_layout) {
  if (!CALLED_AS_TRIGGER(fcinfo)) {
    elog(ERROR, "not called as a trigger");
  }
  const auto& event = *reinterpret_cast<TriggerData*>(fcinfo->context);
  Relation table = event.tg_relation;
  LayoutFacts facts = current_facts(table);
  if (!facts.frozen) {
    LockRelation(table, kLayoutChangeLock);
    facts = current_facts(table);
  }
  apply(table, facts, change_in(event));
  CacheInvalidateRelcache(table);
  return Datum{};
}

}  // namespace idgen::pg
