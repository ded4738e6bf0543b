// Whether a layout can express the present.
#pragma once

#include "core/generator/step.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"
#include "pg/base/timestamps.h"

namespace idgen::pg {

inline Result<> check_layout_life(const Layout& layout, UnixMs now) {
  if (now < layout.epoch) {
    return Error{ErrorCode::kClockBeforeEpoch,
                 psprintf("The layout begins at %s, and the clock shows %s.",
                          time_text(layout.epoch), time_text(now))};
  }
  if (now >= issuing_end(layout)) {
    return Error{ErrorCode::kLayoutEnded,
                 psprintf("The layout ended at %s, and the clock shows %s.",
                          time_text(issuing_end(layout)), time_text(now))};
  }
  return {};
}

[[nodiscard]] inline bool ends_within_a_year(const Layout& layout, UnixMs now) {
  return layout.end() - now < Millis{365} * 86'400'000;
}

}  // namespace idgen::pg
