// Notices that the registry's database has been promoted, restored or copied.
#pragma once

#include "core/registry.h"
#include "pg/catalog.h"

namespace idgen::pg {

// Records the era if it is new. `leases` is the open lease table.
[[nodiscard]] Era current_era(const Relations& relations, Relation leases);

}  // namespace idgen::pg
