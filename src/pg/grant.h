// A backend's side of the keeper: starts it, and takes parts of the server's grant.
#pragma once

#include <optional>

#include "core/generator.h"
#include "pg/shared_state.h"

namespace idgen::pg {

// Takes a part of the grant that has not run out. Waits a bounded time for one, then refuses.
// Returns kBusy if a reload has changed the terms meanwhile.
[[nodiscard]] std::optional<Problem> await_grant(const Terms& terms, std::optional<Permit>& part);

// Why a call would get no grant now. Empty also if none has been asked for.
[[nodiscard]] std::optional<Problem> grant_problem(const KeeperState& keeper, const Terms& terms,
                                                   UnixMs now);

// Has the keeper give its number back, and claim another.
void retire_grant();

}  // namespace idgen::pg
