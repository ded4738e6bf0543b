// The database's offer: the permit that its backends share, backed by checkpoint and lease.
#pragma once

#include <optional>

#include "pg/runtime/alerts.h"
#include "pg/runtime/shared_state.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {

// Moves the checkpoint `margin` further than usual. The caller holds the database lock; this waits
// for no other.
[[nodiscard]] MaybeBusy publish_next_offer(const Relations& found, const PermitKey& terms,
                                           const std::optional<Permit>& grant, Millis margin,
                                           Offer& offer);

}  // namespace idgen::pg
