// A backend's side of the keeper: starts it, and takes parts of the server's grant.
#pragma once

#include <optional>

#include "core/generator/step.h"
#include "pg/runtime/shared_state.h"

namespace idgen::pg {

// Takes a part of the grant that has not run out. Waits a bounded time for one, then refuses.
// Returns kBusy if a reload has changed the terms meanwhile.
[[nodiscard]] std::optional<Error> await_grant(const PermitKey& terms, std::optional<Permit>& part);

// Why a call would get no grant now. Empty also if none has been asked for.
[[nodiscard]] std::optional<Error> grant_problem(const KeeperState& keeper, const PermitKey& terms,
                                                 UnixMs now);

// Has the keeper give its number back, and claim another.
void retire_grant();

}  // namespace idgen::pg
