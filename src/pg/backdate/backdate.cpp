// idgen.backdate(): an ID for a row that was made earlier.
//
// It stores nothing, since the table's index is the record of what is taken. A transaction
// remembers what it has handed out and not yet inserted, and importers of one table take turns.
// Only ticks before that of a live ID are used, so no later call of next_snowflake() can return the
// same ID.
#include "core/id/backdate.h"

#include <cstring>

#include "core/id/range.h"
#include "pg/backdate/key_lookup.h"
#include "pg/base/clock.h"
#include "pg/base/compat.h"
#include "pg/base/locks.h"
#include "pg/generator/next_id.h"
#include "pg/runtime/worker_config.h"
#include "pg/storage/stored_layout.h"

extern "C" {
#include "catalog/partition.h"
#include "utils/rls.h"
}

namespace idgen::pg {
namespace {

// A live ID may be on its way into the table for this long, so such ticks keep their lower half
// free.
constexpr Millis kRecent = 60'000;

struct TickEntry {
  struct {
    std::int64_t table;
    std::int64_t first_id;  // of the tick, under the worker number in use
  } key;
  std::int32_t next;  // the sequence number to try next
  Tick go_on_at;      // this tick, or a later one if all up to there are full
};

// What the transaction remembers.
struct Import {
  HTAB* ticks;
  Fields live;  // of its latest live ID
  MemoryContextCallback on_end;
};

Import* current = nullptr;

Import& current_import() {
  if (current == nullptr) {
    const WorkerConfig config = value_or_raise(server_worker_config());
    if (config.uses_registry && !config.constraint.worker_id) {
      ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
              errmsg("cannot import rows under a worker number that the registry has chosen"),
              errdetail(
                  "Such a number passes from server to server, so two could import the same IDs."),
              errhint("Give each server an idgen.worker_id of its own for the import."));
    }
    HASHCTL shape{};
    shape.keysize = sizeof(TickEntry::key);
    shape.entrysize = sizeof(TickEntry);
    shape.hcxt = TopTransactionContext;
    auto* import =
        static_cast<Import*>(MemoryContextAllocZero(TopTransactionContext, sizeof(Import)));
    import->ticks =
        hash_create("idgen.backdate()", 256, &shape, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    import->on_end.func = [](void*) { current = nullptr;
  };
  MemoryContextRegisterResetCallback(TopTransactionContext, &import->on_end);
  current = import;
}
return *current;
}  // namespace

// A call site checks its table and column once.
struct Target {
  Oid table;
  NameData column;
  Oid role;
  Oid root;  // of its partition tree
};

void check_column(Oid table, const char* name) {
  const char kind = get_rel_relkind(table);
  const char* table_name = get_rel_name(table);
  if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a table", table_name != nullptr ? table_name : "?"));
  }
  const AttrNumber column = get_attnum(table, name);
  if (column <= 0) {
    ereport(
        ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
        errmsg("column \"%s\" of table \"%s\" does not exist", name, table_name),
        errhint("Give the name as it is stored: in its own letter case, without double quotes."));
  }
  if (getBaseType(get_atttype(table, column)) != INT8OID) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("column \"%s\" of table \"%s\" is not a bigint", name, table_name),
            errhint("If it is a narrower integer, use idgen.adopt() with widen => true first."));
  }
  if ((pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
       pg_attribute_aclcheck(table, column, GetUserId(), ACL_SELECT) != ACLCHECK_OK) ||
      check_enable_rls(table, InvalidOid, true) == RLS_ENABLED) {
    ereport(
        ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
        errmsg("permission denied to read all keys of table \"%s\"", table_name),
        errhint("Use a role that has SELECT on column \"%s\", and is not subject to row security.",
                name));
  }
}

const Target& checked_target(FunctionCallInfo fcinfo) {
  FmgrInfo* site = fcinfo->flinfo;
  if (site->fn_extra == nullptr) {
    site->fn_extra = MemoryContextAllocZero(site->fn_mcxt, sizeof(Target));
  }
  auto& target = *static_cast<Target*>(site->fn_extra);
  const Oid table = PG_GETARG_OID(0);
  const char* column = NameStr(*PG_GETARG_NAME(1));
  if (target.table != table || target.role != GetUserId() ||
      std::strcmp(NameStr(target.column), column) != 0) {
    LockRelationOid(table, AccessShareLock);
    check_column(table, column);
    const List* ancestors = get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL;
    target = {table, {}, GetUserId(), ancestors != NIL ? llast_oid(ancestors) : table};
    namestrcpy(&target.column, column);
  }
  return target;
}

Tick checked_tick(const Layout& layout, TimestampTz time) {
  const Tick tick = layout.tick_at(to_unix_ms(time));
  if (tick < first_timed_tick(layout)) {
    ereport(
        ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
        errmsg("time %s is too early for the layout", timestamptz_to_str(time)),
        errdetail("Its IDs begin at %s.", time_text(first_timed_ms(layout))),
        errhint("Choose an earlier epoch with idgen.configure(), before the database's first ID. "
                "Or pass greatest() of the two times."));
  }
  if (to_unix_ms(time) > wall_ms()) {
    ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
            errmsg("time %s is in the future", timestamptz_to_str(time)),
            errhint("Check its time zone, or pass least() of it and now()."));
  }
  return tick;
}

TickEntry& entry_of(Import& import, const Layout& layout, Oid root, Tick tick) {
  const decltype(TickEntry::key) key{root, layout.encode({tick, import.live.worker, 0})};
  bool found = false;
  auto& entry = *static_cast<TickEntry*>(hash_search(import.ticks, &key, HASH_ENTER, &found));
  if (!found) {
    entry = {key, layout.ids_per_tick() - 1, tick};
  }
  return entry;
}

}  // namespace idgen::pg

IDGEN_SQL_FUNCTION(idgen_backdate) {
  const Target& target = checked_target(fcinfo);
  const Layout layout = database_layout();
  const Tick wanted = checked_tick(layout, PG_GETARG_TIMESTAMPTZ(2));
  Import& import = current_import();
  AdvisoryLock::of_import(target.root).take_in_turn();

  TickEntry* first = nullptr;
  for (Tick tick = wanted;;) {
    CHECK_FOR_INTERRUPTS();
    if (tick >= import.live.tick) {
      const std::int64_t id = next_id_of_layout(layout);
      import.live = layout.decode(id);
      if (tick >= import.live.tick && !has_key(target.table, NameStr(target.column), id)) {
        PG_RETURN_INT64(id);
      }
      continue;
    }
    TickEntry& entry = entry_of(import, layout, target.root, tick);
    first = first != nullptr ? first : &entry;
    if (entry.go_on_at == tick) {
      const auto id_of = [&](std::int32_t sequence) {
        return layout.encode({tick, import.live.worker, sequence});
      };
      const bool recent = (import.live.tick - tick) * layout.tick_ms <= kRecent;
      const std::int32_t lowest = recent ? layout.ids_per_tick() / 2 : 0;
      const std::int32_t sequence = free_sequence(lowest, entry.next, [&](std::int32_t probe) {
        return has_key(target.table, NameStr(target.column), id_of(probe));
      });
      if (sequence >= lowest) {
        entry.next = sequence - 1;
        PG_RETURN_INT64(id_of(sequence));
      }
      entry.go_on_at = tick + 1;
    }
    // The next row of this time need not walk through the full ticks again.
    tick = first->go_on_at = entry.go_on_at;
  }
}

}  // namespace idgen::pg
