#include "pg/runtime/clock_watch.h"

#ifdef __linux__
#include <sys/prctl.h>
#include <sys/timex.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "pg/base/clock.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/shared_memory.h"

namespace idgen::pg {
namespace {

constexpr Millis kSmallestJump = 100;
constexpr Millis kDistrustAfterJump = 60'000;

struct ClockState {
  static constexpr const char* kName = "clock";

  std::optional<bool> may_ask_kernel;
  std::optional<std::int64_t> wall_lead_ns;  // over the monotonic clock
  std::optional<Millis> jumped_at;           // monotonic
  std::int64_t jumps;
  std::int64_t registry_offset_ns;
  Millis registry_offset_expires_at;  // monotonic
};

#ifdef __linux__

// A system call filter such as systemd's @system-service kills whoever calls adjtimex(), even to
// read. The death of a backend would restart the server, so a child of ours goes first.
bool survives_adjtimex() {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    timex state{};
    adjtimex(&state);
    _exit(0);
  }
  int status = -1;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

std::optional<std::int64_t> kernel_drift_ns(std::optional<bool> may_ask) {
  if (!may_ask) {
    may_ask = survives_adjtimex();
    Shared<ClockState>::with([&](ClockState& clock) { clock.may_ask_kernel = may_ask; });
  }
  // The kernel starts with this estimate, and some time daemons never give it another.
  constexpr long kNoEstimate = 16'000'000;
  timex state{};  // no mode bit: read only
  if (!*may_ask || adjtimex(&state) < 0 || (state.status & STA_UNSYNC) != 0 ||
      state.esterror >= kNoEstimate) {
    return std::nullopt;
  }
  const auto offset = std::int64_t{state.offset} * ((state.status & STA_NANO) != 0 ? 1 : 1000);
  return std::max(std::abs(offset), std::int64_t{state.esterror} * 1000);
}

#else

std::optional<std::int64_t> kernel_drift_ns(std::optional<bool> /*may_ask*/) { return {}; }

#endif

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
  const ClockState clock = Shared<ClockState>::with([&](ClockState& shared) {
    step = take_sample(shared);
    return shared;
  });
  if (step != 0) {
    alert(step > 0 ? alerts::kClockJumpedForward : alerts::kClockJumpedBack,
          psprintf("The clock was stepped by %+.3f s.", static_cast<double>(step) / 1e9));
  }

  const Millis now = monotonic_ms();
  auto drift = kernel_drift_ns(clock.may_ask_kernel);
  const char* source = "the kernel's estimate";
  if (now < clock.registry_offset_expires_at &&
      std::abs(clock.registry_offset_ns) > drift.value_or(-1)) {
    drift = std::abs(clock.registry_offset_ns);
    source = "the registry's clock";
  }
  const bool drifting = drift && *drift > settings.drift_warning * kNsPerMs;
  if (drifting) {
    alert(alerts::kClockDrift, psprintf("The clock is off by %.1f ms, going by %s.",
                                        static_cast<double>(*drift) / 1e6, source));
  }
  return {.drift_ns = drift,
          .jumps = clock.jumps,
          .drifting = drifting,
          .jumped_lately = clock.jumped_at && now - *clock.jumped_at < kDistrustAfterJump};
}

void note_registry_offset(std::int64_t offset_ns) {
  Shared<ClockState>::with([&](ClockState& clock) {
    clock.registry_offset_ns = offset_ns;
    clock.registry_offset_expires_at = monotonic_ms() + settings.lease_ttl;
  });
}

}  // namespace idgen::pg
