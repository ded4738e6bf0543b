// The database's offer: the permit that its backends share, backed by checkpoint and lease.
#pragma once

#include <optional>

#include "pg/alerts.h"
#include "pg/catalog.h"
#include "pg/shared_state.h"

namespace idgen::pg {

// Moves the checkpoint `margin` further than usual. The caller holds the database lock; this waits
// for no other.
[[nodiscard]] MaybeBusy publish_next_offer(const Relations& found, const Terms& terms,
                                           const std::optional<Permit>& grant, Millis margin,
                                           Offer& offer);

}  // namespace idgen::pg
