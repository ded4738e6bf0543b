#include "pg/storage/stored_layout.h"

#include <utility>

#include "pg/base/row_builder.h"
#include "pg/storage/catalog.h"
#include "pg/storage/layout_comment.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

Layout cached;
bool cache_valid = false;

void invalidate_cache(Datum /*argument*/, Oid relation) {
  if (invalidates_extension(relation)) {
    cache_valid = false;
  }
}

// Closes the table, which was opened with AccessShareLock.
std::optional<Error> load_cache(Relation table) {
  static bool watching = false;
  if (!std::exchange(watching, true)) {
    CacheRegisterRelcacheCallback(invalidate_cache, 0);
  }
  // The scan can take in an invalidation of what it has just read.
  const auto invalidations = SharedInvalidMessageCounter;
  const auto problem = scan_layout(table, cached);
  cache_valid = !problem && invalidations == SharedInvalidMessageCounter;
  table_close(table, AccessShareLock);
  return problem;
}

bool has_layout_column(Relation table) {
  TupleDesc shape = RelationGetDescr(table);
  return shape->natts >= 1 && !TupleDescAttr(shape, 0)->attisdropped &&
         TupleDescAttr(shape, 0)->attlen == sizeof(Layout);
}

}  // namespace

std::optional<Layout> layout_in_row(Relation table, HeapTuple row) {
  const auto value = has_layout_column(table) ? column(table, row, 1) : std::nullopt;
  return value ? std::optional{layout_from_datum(*value)} : std::nullopt;
}

HeapTuple layout_row(Relation table, const Layout& layout) {
  return RowBuilder().datum(layout_datum(layout)).tuple(RelationGetDescr(table));
}

std::optional<Error> scan_layout(Relation table, Layout& layout) {
  if (!has_layout_column(table)) {
    return Error{ErrorCode::kStateDamaged, "idgen.stored_layout has other columns."};
  }
  if (auto problem = unlogged_problem(table)) {
    return problem;
  }
  std::optional<Layout> first;
  std::optional<Layout> other;
  for_each_row(table, [&](HeapTuple row) {
    if (const auto stored = layout_in_row(table, row)) {
      (first && stored != first ? other : first) = stored;
    }
  });
  if (!first) {
    return read_layout_note(layout);
  }
  if (other) {
    return Error{ErrorCode::kStateDamaged,
                 psprintf("idgen.stored_layout holds both \"%s\" and \"%s\".", layout_text(*first),
                          layout_text(*other)),
                 "Run idgen.configure() with the right one."};
  }
  layout = *first;
  return std::nullopt;
}

void ensure_layout_row(Oid relation, const Layout& layout) {
  Relation table = XactReadOnly ? nullptr : try_open(relation, RowExclusiveLock);
  if (table == nullptr) {
    return;
  }
  if (has_layout_column(table) && !has_rows(table) && !index_problem(table)) {
    append_durably(table, layout_row(table, layout));
  }
  table_close(table, RowExclusiveLock);
}

void forget_database_layout() { cache_valid = false; }

const Layout& database_layout() {
  if (!cache_valid) [[unlikely]] {
    if (const auto problem = load_cache(table_open(relations().stored_layout, AccessShareLock))) {
      raise_error(*problem);
    }
  }
  return cached;
}

std::optional<Error> try_database_layout(Layout& layout) {
  if (!cache_valid) {
    Relations found{};
    if (auto problem = find_relations(found)) {
      return problem;
    }
    Relation table = try_open(found.stored_layout, AccessShareLock);
    if (table == nullptr) {
      return Error{ErrorCode::kBusy, "idgen.stored_layout is locked."};
    }
    if (auto problem = load_cache(table)) {
      return problem;
    }
  }
  layout = cached;
  return std::nullopt;
}

IDGEN_SQL_FUNCTION(idgen_layout) { return layout_datum(database_layout()); }

}  // namespace idgen::pg
