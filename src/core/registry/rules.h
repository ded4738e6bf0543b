// The rules by which a shared registry grants worker numbers. A grant is a Permit.
//
// The caller locks the number, stores the result, and answers only once that is durable.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/base/units.h"
#include "core/generator/step.h"
#include "core/generator/worker_range.h"

namespace idgen {

inline constexpr Millis kMaxClockOffset = 2000;
inline constexpr Millis kSafetyMargin = 3000;
static_assert(kSafetyMargin > kMaxClockOffset);

[[nodiscard]] constexpr bool clock_admitted(UnixMs holder_clock, UnixMs now) {
  return holder_clock >= now - kMaxClockOffset && holder_clock <= now + kMaxClockOffset;
}

// The registry's life since its last failover or restore, which may have lost the newest grants.
struct Era {
  UnixMs began = 0;
  UnixMs claims_from = 0;  // by then, every lost grant has run out
};

[[nodiscard]] Era next_era(const Era& previous, UnixMs began, bool lossless, Millis longest_ttl);

// A number's latest grant, as the caller of a request sees it.
struct RegistryRow {
  Permit grant;
  UnixMs era_began;   // of the era that last wrote the row
  bool mine;          // held under the caller's token, and not released
  bool renewed;       // at least once
  bool same_attempt;  // the last renewal was this very request, whose reply was lost
};

enum class ClaimOutcome : std::uint8_t { kGranted, kNoneFree, kRecovering };

struct ClaimPlan {
  ClaimOutcome outcome;
  Permit grant{};
  UnixMs retry_at = 0;  // when refused
};

// The rows are sorted by worker, one for each number. A repeated claim gets the same grant.
[[nodiscard]] ClaimPlan plan_claim(std::span<const RegistryRow> rows, WorkerRange range,
                                   const Era& era, UnixMs now, Millis ttl);

// Empty if the caller has lost the lease. `replaces` is the end of the grant that it holds.
[[nodiscard]] std::optional<Permit> plan_renewal(const RegistryRow& row, UnixMs replaces,
                                                 const Era& era, UnixMs now, Millis ttl);

// The grant cut down to what was used. Empty if the caller does not hold it.
[[nodiscard]] std::optional<Permit> plan_release(const RegistryRow& row, UnixMs replaces,
                                                 UnixMs used_until);

}  // namespace idgen
