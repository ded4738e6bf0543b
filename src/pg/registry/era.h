// Notices that the registry's database has been promoted, restored or copied.
#pragma once

#include "core/registry/rules.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {

// Records the era if it is new. The caller has opened idgen.registry_era and idgen.lease.
[[nodiscard]] Era current_era(Relation table, Relation leases);

}  // namespace idgen::pg
