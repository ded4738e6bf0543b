// The database's layout, as the table idgen.stored_layout and the extension's comment have it, or
// else as its tables' defaults name it.
#pragma once

#include "core/layout/resolve.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

// Cached: the table is read again only after it has changed.
[[nodiscard]] const Layout& database_layout();

// The same without waiting or raising: the error is kBusy if the table is locked.
Result<Layout> try_database_layout();

// Whether the layout that was read last came from the row or the comment. If not, a new table can
// still change it.
[[nodiscard]] bool layout_is_recorded();

// For a change that nothing announces: a restored comment, or a row written with triggers off.
void forget_database_layout();

// Reads the open table and the comment, past the cache. Leaves `frozen` and `used` unset.
Result<LayoutFacts> read_stored_facts(Relation table);

// What resolve_layout() makes of them, or the reason why it makes nothing.
Result<Layout> resolved_layout(const Result<LayoutFacts>& facts);

// The table has passed read_stored_facts().
[[nodiscard]] Layout layout_in_row(Relation table, HeapTuple row);
[[nodiscard]] HeapTuple layout_row(Relation table, const Layout& layout);

// Keeps the rest of the comment, and writes nothing if it gives this layout already.
void write_layout_comment(const Layout& layout);

}  // namespace idgen::pg
