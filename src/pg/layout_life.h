// Whether a layout can express the present.
#pragma once

#include <optional>

#include "core/generator.h"
#include "pg/postgres_api.h"
#include "pg/problem.h"
#include "pg/timestamps.h"

namespace idgen::pg {

[[nodiscard]] inline std::optional<Problem> life_problem(const Layout& layout, UnixMs now) {
  if (now < layout.epoch) {
    return Problem{Refusal::kClockBeforeEpoch,
                   psprintf("The layout begins at %s, and the clock shows %s.",
                            time_text(layout.epoch), time_text(now))};
  }
  if (now >= issuing_end(layout)) {
    return Problem{Refusal::kLayoutEnded,
                   psprintf("The layout ended at %s, and the clock shows %s.",
                            time_text(issuing_end(layout)), time_text(now))};
  }
  return std::nullopt;
}

[[nodiscard]] inline bool ends_within_a_year(const Layout& layout, UnixMs now) {
  return layout.end() - now < Millis{365} * 86'400'000;
}

}  // namespace idgen::pg
