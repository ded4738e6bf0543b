#include "pg/runtime/clock_watch.h"

#ifdef __linux__
#include <sys/timex.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "pg/base/clock.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/shared_state.h"

namespace idgen::pg {
namespace {

constexpr Millis kSmallestJump = 100;
constexpr Millis kDistrustAfterJump = 60'000;
constexpr Millis kQuietAfterDriftAlert = 60'000;

std::optional<std::int64_t> kernel_drift_ns() {
#ifdef __linux__
  timex state{};  // no mode bit: read only
  if (adjtimex(&state) >= 0 && (state.status & STA_UNSYNC) == 0) {
    const std::int64_t offset = state.offset * ((state.status & STA_NANO) != 0 ? 1 : 1000);
    return std::max<std::int64_t>(std::abs(offset), state.esterror * 1000);
  }
#endif
  return std::nullopt;
}

// Of the wall clock over the monotonic one. Empty if each try was preempted between the reads.
std::optional<std::int64_t> wall_lead_ns() {
  for (int tries = 0; tries < 3; ++tries) {
    const std::int64_t before = monotonic_ns();
    const std::int64_t lead = wall_ns() - before;
    if (monotonic_ns() - before <= 10 * kNsPerMs) {
      return lead;
    }
  }
  return std::nullopt;
}

// Slewing moves both clocks alike, so their difference changes only by a step. Returns its size.
std::int64_t take_sample(ClockState& clock) {
  const auto lead = wall_lead_ns();
  if (!lead) {
    return 0;
  }
  const std::int64_t step = *lead - clock.wall_lead_ns.value_or(*lead);
  clock.wall_lead_ns = lead;
  if (std::abs(step) < kSmallestJump * kNsPerMs) {
    return 0;
  }
  ++clock.jumps;
  clock.jumped_at = monotonic_ms();
  return step;
}

}  // namespace

ClockHealth watch_clock() {
  std::int64_t step = 0;
  const ClockState clock = with_server_state([&](ServerState& server) {
    step = take_sample(server.clock);
    return server.clock;
  });
  if (step != 0) {
    alert_for_server(
        step > 0 ? "clock_jumped_forward" : "clock_jumped_back",
        psprintf("The clock was stepped by %+.3f s.", static_cast<double>(step) / 1e9));
  }

  const Millis now = monotonic_ms();
  auto drift = kernel_drift_ns();
  const char* source = "the kernel's estimate";
  if (now < clock.registry_offset_expires_at &&
      std::abs(clock.registry_offset_ns) > drift.value_or(-1)) {
    drift = std::abs(clock.registry_offset_ns);
    source = "the registry's clock";
  }
  const bool drifting = drift && *drift > settings.drift_warning * kNsPerMs;
  if (drifting) {
    alert_for_server("clock_drift",
                     psprintf("The clock is off by %.1f ms, going by %s.",
                              static_cast<double>(*drift) / 1e6, source),
                     kQuietAfterDriftAlert);
  }
  return {.drift_ns = drift,
          .jumps = clock.jumps,
          .drifting = drifting,
          .jumped_lately = clock.jumped_at && now - *clock.jumped_at < kDistrustAfterJump};
}

void note_registry_offset(std::int64_t offset_ns) {
  with_server_state([&](ServerState& server) {
    server.clock.registry_offset_ns = offset_ns;
    server.clock.registry_offset_expires_at = monotonic_ms() + settings.lease_ttl;
  });
}

}  // namespace idgen::pg
