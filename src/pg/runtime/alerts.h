// Alerts go to the log and to a ring in shared memory, where no rollback reaches them.
#pragma once

#include <optional>

#include "core/base/units.h"
#include "pg/base/error.h"

namespace idgen::pg {

inline constexpr Millis kUsualQuiet = 10'000;

// Within `quiet` of an alert, another of its kind from the same database is only counted.
void alert(const char* kind, const char* message, Millis quiet = kUsualQuiet);

// The same for what concerns every database, whichever of them noticed it.
void alert_for_server(const char* kind, const char* message, Millis quiet = kUsualQuiet);

void alert(const Error& problem);

// Counts a refusal to issue, alerts, and raises the error.
[[noreturn]] void refuse(const Error& problem);

// Empty, or a taken lock: the one problem that is worth another try.
using MaybeBusy = std::optional<Error>;

MaybeBusy refuse_unless_busy(const std::optional<Error>& problem);

template <typename T>
MaybeBusy refuse_unless_busy(const Result<T>& result) {
  return result ? std::nullopt : refuse_unless_busy(std::optional{result.error()});
}

}  // namespace idgen::pg
