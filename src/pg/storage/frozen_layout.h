// The frozen layout is written before a database's first ID, outside the caller's transaction, so
// that no statement can change or lose the layout of existing IDs unnoticed.
#pragma once

#include <optional>

#include "core/layout/resolve.h"
#include "pg/base/error.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {

// Whoever changes a layout holds this on idgen.stored_layout, which keeps it from being frozen.
inline constexpr LOCKMODE kLayoutChangeLock = ExclusiveLock;

// Empty if there is none. This and the next wait for locks as a statement does.
[[nodiscard]] std::optional<Layout> read_frozen_layout(const Relations& relations);

// For the open table idgen.stored_layout. `in_use` is the layout of the server's last permit for
// this database. It stands in for a frozen layout that a script has reset with all other sequences.
[[nodiscard]] LayoutFacts read_layout_facts(const Relations& relations, Relation table,
                                            const std::optional<Layout>& in_use);

// Raises an error unless the layout can give an ID the present time, and warns if it ends soon.
void check_new_layout(const Layout& layout);

// The rest never wait: the error is kBusy if a lock is taken, or the layout has just changed.

// Whether the frozen layout, if there is one, is this one.
Result<> check_frozen_layout(const Relations& relations, const Layout& layout);

// The same, and writes the frozen layout and the layout's row if there are none.
Result<> freeze_layout(const Relations& relations, const Layout& layout);

// Succeeds if the database has this layout. One that was never configured or used is given it, if
// its defaults name it or the caller may configure. That is for good: the ID that the caller is
// about to get outlives a rollback, and so must its layout.
Result<> require_layout(const Relations& relations, const Layout& layout,
                        const std::optional<Layout>& in_use);

[[nodiscard]] Error other_layout_error(const Layout& own, const Layout& wanted);

// This transaction has removed the row of another layout, which a rollback would bring back.
void note_layout_replaced();

}  // namespace idgen::pg
