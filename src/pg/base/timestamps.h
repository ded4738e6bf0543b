// Between the core's Unix milliseconds and PostgreSQL's timestamptz.
#pragma once

#include "core/base/units.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

inline constexpr UnixMs kPostgresEpoch = 946'684'800'000;

[[nodiscard]] constexpr TimestampTz to_timestamp(UnixMs time) {
  return (time - kPostgresEpoch) * 1000;
}

// Rounds down. The infinities become instants beyond every layout.
[[nodiscard]] constexpr UnixMs to_unix_ms(TimestampTz time) {
  return floor_div(time, 1000) + kPostgresEpoch;
}

[[nodiscard]] inline Datum timestamp_datum(UnixMs time) {
  return TimestampTzGetDatum(to_timestamp(time));
}

// For messages, in the session's time zone.
[[nodiscard]] inline const char* time_text(UnixMs time) {
  return pstrdup(timestamptz_to_str(to_timestamp(time)));
}

}  // namespace idgen::pg
