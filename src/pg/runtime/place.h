// Where this server runs, which is what tells it from a snapshot or any other copy of it.
#pragma once

#include "core/generator/local_lease.h"

namespace idgen::pg {

inline constexpr int kPlaceBits = 40;

// A hash of what two servers that run at once can hardly share, and that a restart, a crash or a
// reboot leaves alone. It is the same for a whole run of the server, and is never kNoPlace.
// Databases store it, so the way to compute it must not change.
[[nodiscard]] Place this_place();

}  // namespace idgen::pg
