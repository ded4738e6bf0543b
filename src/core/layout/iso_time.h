// Reads ISO 8601 instants. PostgreSQL's own reader will not do: it depends on the session.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/units.h"

namespace idgen {

struct IsoTime {
  UnixMs time;
  bool exact;  // false if the text is finer than a millisecond
};

// YYYY-MM-DD, then perhaps HH:MM[:SS[.fff]] after a T or spaces, then perhaps Z, UTC or an offset.
// Without a zone it is UTC.
[[nodiscard]] std::optional<IsoTime> parse_iso_time(std::string_view text);

// Whether the digits spell YYYYMMDD[HH[MM[SS[fff]]]] in the years 1970 to 2099.
[[nodiscard]] bool is_compact_time(std::string_view digits);

}  // namespace idgen
