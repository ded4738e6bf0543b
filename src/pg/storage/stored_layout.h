// The database's layout, as the table idgen.stored_layout has it.
#pragma once

#include <optional>

#include "core/layout/layout.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

// Cached: the table is read again only after it has changed.
[[nodiscard]] const Layout& database_layout();

// The same without waiting or raising: the problem is kBusy if the table is locked.
Result<Layout> try_database_layout();

// For a change that nothing announces: a restored comment, or a row written with triggers off.
void forget_database_layout();

// Reads the open table, past the cache. With no row, the note in the extension's comment decides.
Result<Layout> scan_layout(Relation table);

[[nodiscard]] std::optional<Layout> layout_in_row(Relation table, HeapTuple row);
[[nodiscard]] HeapTuple layout_row(Relation table, const Layout& layout);

// Gives an empty table the sealed layout, if that needs no wait. Dumps then name even the default,
// and the comment of a restored dump does not decide.
void ensure_layout_row(Oid relation, const Layout& layout);

}  // namespace idgen::pg
