#include "pg/storage/stored_layout.h"

#include "pg/base/row_builder.h"
#include "pg/storage/catalog.h"
#include "pg/storage/layout_comment.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

Layout cached;
bool cache_valid = false;

// Closes the table, which was opened with AccessShareLock.
Result<Layout> load_cache(Relation table) {
  on_extension_change(forget_database_layout);
  // The scan can take in an invalidation of what it has just read.
  const auto invalidations = SharedInvalidMessageCounter;
  const auto layout = scan_layout(table);
  cached = layout ? *layout : Layout{};
  cache_valid = layout && invalidations == SharedInvalidMessageCounter;
  table_close(table, AccessShareLock);
  return layout;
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

Result<Layout> scan_layout(Relation table) {
  if (!has_layout_column(table)) {
    return Error{ErrorCode::kStateDamaged, "idgen.stored_layout has other columns."};
  }
  if (const auto logged = check_logged(table); !logged) {
    return logged.error();
  }
  std::optional<Layout> first;
  std::optional<Layout> other;
  for_each_row(table, [&](HeapTuple row) {
    if (const auto stored = layout_in_row(table, row)) {
      (first && stored != first ? other : first) = stored;
    }
  });
  if (!first) {
    return read_layout_comment();
  }
  if (other) {
    return Error{ErrorCode::kStateDamaged,
                 psprintf("idgen.stored_layout holds both \"%s\" and \"%s\".", layout_text(*first),
                          layout_text(*other)),
                 "Run idgen.configure() with the right one."};
  }
  return *first;
}

void ensure_layout_row(Oid relation, const Layout& layout) {
  Relation table = XactReadOnly ? nullptr : try_open(relation, RowExclusiveLock);
  if (table == nullptr) {
    return;
  }
  if (has_layout_column(table) && !has_rows(table) && check_no_index(table)) {
    append_durably(table, layout_row(table, layout));
  }
  table_close(table, RowExclusiveLock);
}

void forget_database_layout() { cache_valid = false; }

const Layout& database_layout() {
  if (!cache_valid) [[unlikely]] {
    value_or_raise(load_cache(table_open(relations().stored_layout, AccessShareLock)));
  }
  return cached;
}

Result<Layout> try_database_layout() {
  if (cache_valid) {
    return cached;
  }
  const auto found = find_relations();
  if (!found) {
    return found.error();
  }
  Relation table = try_open(found->stored_layout, AccessShareLock);
  if (table == nullptr) {
    return Error{ErrorCode::kBusy, "idgen.stored_layout is locked."};
  }
  return load_cache(table);
}

IDGEN_SQL_FUNCTION(idgen_layout) { return layout_datum(database_layout()); }

}  // namespace idgen::pg
