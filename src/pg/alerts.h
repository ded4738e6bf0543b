// Alerts go to the log and to a ring in shared memory, where no rollback reaches them.
#pragma once

#include <optional>

#include "core/units.h"
#include "pg/problem.h"

namespace idgen::pg {

inline constexpr Millis kUsualQuiet = 10'000;

// Within `quiet` of an alert, another of its kind from the same database is only counted.
void alert(const char* kind, const char* message, Millis quiet = kUsualQuiet);

// The same for what concerns every database, whichever of them noticed it.
void alert_for_server(const char* kind, const char* message, Millis quiet = kUsualQuiet);

void alert(const Problem& problem);

// Counts a refusal to issue, alerts, and raises the error.
[[noreturn]] void refuse(const Problem& problem);

// Empty, or a taken lock: the one problem that is worth another try.
using MaybeBusy = std::optional<Problem>;

MaybeBusy refuse_unless_busy(const std::optional<Problem>& problem);

}  // namespace idgen::pg
