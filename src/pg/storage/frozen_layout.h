// The seal freezes the layout. It is written before a database's first ID, outside the caller's
// transaction, and names the layout, so that no statement can change or lose that unnoticed.
#pragma once

#include <optional>

#include "core/layout/layout.h"
#include "pg/base/error.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {

// Whoever changes an unsealed layout holds this until commit, which keeps a seal from being
// written.
inline constexpr LOCKMODE kLayoutChangeLock = ExclusiveLock;

// Empty if there is no seal. Waits for locks as a statement does.
[[nodiscard]] std::optional<Layout> read_frozen_layout(const Relations& relations);

// The rest never wait: the problem is kBusy if a lock is taken, or the layout has just changed.

// Whether the seal, if there is one, is this layout's.
Result<> check_frozen_layout(const Relations& relations, const Layout& layout);

// The same, and writes the seal and the layout's row if there are none.
Result<> freeze_layout(const Relations& relations, const Layout& layout);

}  // namespace idgen::pg
