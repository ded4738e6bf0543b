// Changes of the layout: idgen.configure(), and the trigger that watches every other way.
#include "pg/base/clock.h"
#include "pg/base/compat.h"
#include "pg/runtime/shared_state.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/layout_comment.h"
#include "pg/storage/sequence_page.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_life.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

[[noreturn]] void raise_frozen(const Layout& frozen, const Layout& wanted) {
  raise_error({ErrorCode::kLayoutFrozen, psprintf("The layout is \"%s\", and would become \"%s\".",
                                                  layout_text(frozen), layout_text(wanted))});
}

// A script that resets all sequences wipes the seal until the next permit, but not the server's
// memory of the last one.
std::optional<Layout> frozen_layout(const Relations& found) {
  const auto sealed = read_frozen_layout(found);
  return sealed ? sealed : layout_in_use(published_offer(), found.checkpoint);
}

// For when the seal is missing: no dump or subscription copies it, and a script may reset it.
bool shows_signs_of_use(const Relations& found) {
  Relation checkpoint = relation_open(found.checkpoint, AccessShareLock);
  Relation lease = table_open(found.lease, AccessShareLock);
  const bool used = SequencePage(checkpoint).read() > 1 || has_rows(lease);
  table_close(lease, AccessShareLock);
  relation_close(checkpoint, AccessShareLock);
  return used;
}

void check_life(const Layout& layout) {
  const UnixMs now = wall_ms();
  if (const auto problem = life_problem(layout, now)) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("%s", now < layout.epoch ? "layout has not begun" : "layout has run out"),
            errdetail("%s", problem->detail), errhint("Change its epoch, tick or time_bits."));
  }
  if (ends_within_a_year(layout, now)) {
    ereport(WARNING, errmsg("layout runs out at %s", time_text(layout.end())));
  }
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
  write_layout_comment(layout);
  CacheInvalidateRelcache(table);
  CommandCounterIncrement();

  if (GetAllTablesPublications() != NIL) {
    ereport(WARNING, errmsg("subscribers that are already in sync do not receive the layout"),
            errhint("Run idgen.configure() on each of them too."));
  }
}

// The layout that the event must leave in place, if there is one. Keeps a seal from being written.
std::optional<Layout> layout_to_keep(const TriggerData& event) {
  const Relations found = relations();
  if (!frozen_layout(found)) {
    LockRelation(event.tg_relation, kLayoutChangeLock);
  }
  if (const auto frozen = frozen_layout(found)) {
    return frozen;
  }
  // A copy has no seal before its first ID, and an INSERT is how its layout arrives.
  if (TRIGGER_FIRED_BY_INSERT(event.tg_event) || !shows_signs_of_use(found)) {
    return std::nullopt;
  }
  if (TRIGGER_FIRED_FOR_ROW(event.tg_event)) {
    return layout_in_row(event.tg_relation, event.tg_trigtuple);
  }
  // The default may be no more than the empty table that a failed restore has left.
  const auto layout = scan_layout(event.tg_relation);
  return layout && *layout != Layout{} ? std::optional{*layout} : std::nullopt;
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
  if (const auto current = try_database_layout();
      current && *current == wanted && read_frozen_layout(found) == wanted) {
    write_layout_comment(wanted);
    PG_RETURN_VOID();
  }

  Relation table = table_open(found.stored_layout, kLayoutChangeLock);
  const auto current = scan_layout(table);
  const auto sealed = frozen_layout(found);
  if (sealed && *sealed != wanted) {
    raise_frozen(*sealed, wanted);
  }
  if (current && *current == wanted) {
    if (!has_rows(table)) {
      LockRelation(table, RowExclusiveLock);  // keeps out a change, but not a first ID
      insert_row(table, wanted);
    }
    write_layout_comment(wanted);
    table_close(table, kLayoutChangeLock);
    PG_RETURN_VOID();
  }
  if (!sealed) {
    if (current && shows_signs_of_use(found)) {
      raise_frozen(*current, wanted);
    }
    check_life(wanted);
  }
  replace_rows(table, wanted);
  table_close(table, NoLock);
  PG_RETURN_VOID();
}

IDGEN_SQL_FUNCTION(idgen_guard_layout) {
  if (!CALLED_AS_TRIGGER(fcinfo)) {
    elog(ERROR, "not called as a trigger");
  }
  const auto* event = reinterpret_cast<TriggerData*>(fcinfo->context);
  Relation table = event->tg_relation;
  const auto frozen = layout_to_keep(*event);
  if (frozen && TRIGGER_FIRED_BY_INSERT(event->tg_event)) {
    if (const auto row = layout_in_row(table, event->tg_trigtuple); row && row != frozen) {
      raise_frozen(*frozen, *row);
    }
  }
  // Without its row, the layout would be missing from a dump of the data and from a first sync.
  if (frozen && TRIGGER_FIRED_AFTER(event->tg_event) && !has_rows(table)) {
    insert_row(table, *frozen);
  }
  const Layout layout = value_or_raise(scan_layout(table));
  if (frozen && *frozen != layout) {
    raise_frozen(*frozen, layout);
  }
  write_layout_comment(layout);
  CacheInvalidateRelcache(table);
  return PointerGetDatum(nullptr);
}

}  // namespace idgen::pg
