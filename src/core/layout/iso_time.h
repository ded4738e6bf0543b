// Reads ISO 8601 instants. PostgreSQL's own reader will not do: it depends on the session.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/units.h"

namespace idgen {

// YYYY-MM-DD, then perhaps HH:MM[:SS[.fff]] after a T or spaces, then perhaps Z, UTC or an offset.
// Without a zone it is UTC. Anything finer than a millisecond is refused.
[[nodiscard]] std::optional<UnixMs> parse_iso_time(std::string_view text);

}  // namespace idgen
