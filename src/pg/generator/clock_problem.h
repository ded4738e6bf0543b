// Words for a step that the clock policy does not wait for.
#pragma once

#include "core/generator/step.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"
#include "pg/base/timestamps.h"
#include "pg/runtime/settings.h"

namespace idgen::pg {

[[nodiscard]] inline Error clock_problem(const Step& step, Worker worker, UnixMs now) {
  const double seconds = static_cast<double>(step.resume_at - now) / 1000;
  switch (step.verdict) {
    case Verdict::kClockBehind:
      return {ErrorCode::kClockMovedBack,
              psprintf("The clock is %.3f s behind the last ID of worker %d, made at %s; "
                       "idgen.max_clock_wait is %d ms.",
                       seconds, worker, time_text(step.resume_at), settings.max_clock_wait)};
    case Verdict::kBeforePermit:
      return {ErrorCode::kCheckpointAhead,
              psprintf("IDs may have been issued up to %s, which is %.3f s ahead of the clock.",
                       time_text(step.resume_at), seconds)};
    default:
      return {ErrorCode::kSequenceExhausted,
              psprintf("Worker %d had no ID left whenever this call looked, last at %s.", worker,
                       time_text(now))};
  }
}

}  // namespace idgen::pg
