// Alerts go to the log and to a ring in shared memory, where no rollback reaches them.
#pragma once

#include "core/units.h"
#include "pg/problem.h"

namespace idgen::pg {

// Within `quiet` of an alert, another of its kind from the same database is only counted.
void alert(const char* kind, const char* message, Millis quiet = 10'000);

void alert(const Problem& problem);

// Counts a refusal to issue, alerts, and raises the error.
[[noreturn]] void refuse(const Problem& problem);

}  // namespace idgen::pg
