// Words for a step that the clock policy does not wait for.
#pragma once

#include "core/generator.h"
#include "pg/postgres_api.h"
#include "pg/problem.h"
#include "pg/settings.h"
#include "pg/timestamps.h"

namespace idgen::pg {

[[nodiscard]] inline Problem clock_problem(const Step& step, Worker worker, UnixMs now) {
  const double seconds = static_cast<double>(step.resume_at - now) / 1000;
  switch (step.verdict) {
    case Verdict::kClockBehind:
      return {Refusal::kClockMovedBack,
              psprintf("The clock is %.3f s behind the last ID of worker %d, made at %s; "
                       "idgen.max_clock_wait is %d ms.",
                       seconds, worker, time_text(step.resume_at), settings.max_clock_wait)};
    case Verdict::kBeforePermit:
      return {Refusal::kCheckpointAhead,
              psprintf("IDs may have been issued up to %s, which is %.3f s ahead of the clock.",
                       time_text(step.resume_at), seconds)};
    default:
      return {Refusal::kSequenceExhausted,
              psprintf("Worker %d had no ID left whenever this call looked, last at %s.", worker,
                       time_text(now))};
  }
}

}  // namespace idgen::pg
