// Finds the extension's relations in the current database, and opens them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>

#include "pg/base/error.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

struct Relations {
  Oid checkpoint;
  Oid spare_checkpoint;
  Oid frozen_epoch;
  Oid frozen_shape;
  Oid stored_layout;
  Oid lease;
  Oid registry_era;
  Oid checkpoint_lead;  // invalid between the restart and the update from an earlier release
};

// Cached. Fails if a relation is missing or of another kind, or the extension's version does not
// fit the library.
Result<Relations> find_relations();

// The same, raising the error.
[[nodiscard]] Relations relations();

// Has the listener called whenever the extension's relations may have changed, for the rest of the
// backend's life. It may only reset variables. Adding the same listener again does nothing.
void on_extension_change(void (*listener)());

// The same, whenever any relation may have changed. There is room for one such listener.
void on_any_change(void (*listener)());

// A function in the schema idgen. Raises an error if it is missing.
[[nodiscard]] Oid find_function(const char* name, std::initializer_list<Oid> types);

// Whether no grant but pg_database_owner's lets the current role call this function. Such a caller
// may see and touch only this database.
[[nodiscard]] bool calls_only_as_owner(FunctionCallInfo call);

// Fails with kBusy if the lock is not free at once, or the relation has been dropped. Callers on an
// ID's path never queue: they could end up behind a DROP EXTENSION that waits for a dump.
Result<Relation> try_open(Oid relation, LOCKMODE mode);

Result<> check_logged(Relation relation);

// Rows are written straight into the heap, so an index would miss them.
Result<> check_no_index(Relation table);

// Whether the table is logged, has no index, and begins with columns of these types.
Result<> check_table(Relation table, std::initializer_list<Oid> types);

// Adds a row that neither a rollback nor a crash takes back, and that no publication sends.
void append_durably(Relation table, HeapTuple row);

// Visits rows that are committed or our own, whatever the isolation level, and takes no predicate
// lock. A row lasts only as long as its visit.
void for_each_row(Relation table, auto visit, Snapshot snapshot = SnapshotSelf) {
  TableScanDesc scan = table_beginscan_strat(table, snapshot, 0, nullptr, false, false);
  while (HeapTuple row = heap_getnext(scan, ForwardScanDirection)) {
    visit(row);
  }
  table_endscan(scan);
}

// Visits the rows of a system catalog that have these OIDs in the first columns of the index.
void for_each_catalog_row(Oid catalog, Oid index,
                          std::initializer_list<std::pair<AttrNumber, Oid>> values, auto visit) {
  std::array<ScanKeyData, 2> keys{};
  int count = 0;
  for (const auto& [number, value] : values) {
    ScanKeyInit(&keys[count++], number, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
  }
  Relation table = table_open(catalog, AccessShareLock);
  SysScanDesc scan = systable_beginscan(table, index, true, nullptr, count, keys.data());
  while (HeapTuple row = systable_getnext(scan)) {
    visit(table, row);
  }
  systable_endscan(scan);
  table_close(table, AccessShareLock);
}

// Adds to an array in the current memory context, which starts as an empty span.
template <typename Element>
void append(std::span<Element>& array, const Element& element) {
  Element* data = array.data();
  if (array.empty() || std::has_single_bit(array.size())) {
    const std::size_t bytes = std::max(2 * array.size_bytes(), sizeof(Element));
    data = static_cast<Element*>(array.empty() ? palloc(bytes) : repalloc(data, bytes));
  }
  array = {data, array.size() + 1};
  array.back() = element;
}

[[nodiscard]] inline bool has_rows(Relation table) {
  bool found = false;
  for_each_row(table, [&](HeapTuple) { found = true; });
  return found;
}

[[nodiscard]] inline std::optional<Datum> column(Relation table, HeapTuple row, int number) {
  bool is_null = false;
  const Datum value = heap_getattr(row, number, RelationGetDescr(table), &is_null);
  return is_null ? std::nullopt : std::optional{value};
}

}  // namespace idgen::pg
