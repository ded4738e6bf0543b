// The registry's side: which lease a request gets, and when a new era begins.
//
// The caller locks the number, stores the planned row, and answers only once that is durable.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/generator/local_lease.h"
#include "core/layout/worker_range.h"
#include "core/registry/protocol.h"

namespace idgen {

// The registry's life since its last failover or restore, which may have lost the newest grants.
struct Era {
  UnixMs began = 0;        // also names the era
  UnixMs claims_from = 0;  // by then, every lost grant has run out
};

// The stored row of a number's latest lease.
struct Grant {
  Lease lease;
  UnixMs written_at = 0;
  UnixMs era_began = 0;            // of the era that last granted or renewed it
  std::optional<Nonce> token{};    // empty once released
  std::optional<Nonce> attempt{};  // of the last renewal, if there was one
};

[[nodiscard]] constexpr bool clock_admitted(UnixMs holder_clock, UnixMs now) {
  return holder_clock >= now - kMaxClockOffset && holder_clock <= now + kMaxClockOffset;
}

struct ClaimPlan {
  enum class Outcome : std::uint8_t { kGranted, kNoneFree, kRecovering };

  Outcome outcome;
  Grant grant{};
  UnixMs retry_at = 0;  // when refused; zero if no number will come free by itself
};

// The grants are sorted by worker, one for each number. A repeated claim gets the same lease. `own`
// is all of idgen.lease: a number that the registry's database issues under is not granted.
[[nodiscard]] ClaimPlan plan_claim(std::span<const Grant> grants, std::span<const LocalRow> own,
                                   const Nonce& token, WorkerRange range, const Era& era,
                                   UnixMs now, Millis ttl,
                                   std::optional<Worker> reserved = std::nullopt);

// Empty if the caller has lost the lease. `replaces` is the end of the lease that it holds.
[[nodiscard]] std::optional<Grant> plan_renewal(const Grant& stored, std::span<const LocalRow> own,
                                                const Nonce& token, UnixMs replaces,
                                                const Nonce& attempt, const Era& era, UnixMs now,
                                                Millis ttl);

// The lease cut down to what was used. Empty if the caller does not hold it.
[[nodiscard]] std::optional<Grant> plan_release(const Grant& stored, const Nonce& token,
                                                UnixMs replaces, UnixMs used_until, UnixMs now);

// One running copy of the registry's database. A change in any part begins an era.
struct RegistryCopy {
  std::uint64_t system = 0;
  std::uint32_t database = 0;
  std::uint32_t timeline = 0;
  std::uint64_t place = 0;

  bool operator==(const RegistryCopy&) const = default;
};

struct EraRow {
  RegistryCopy copy;
  Era era;
};

// Empty unless the latest era is this copy's. Then the caller records the one from plan_era().
[[nodiscard]] std::optional<Era> current_era(std::span<const EraRow> eras,
                                             const RegistryCopy& here);

struct EraFacts {
  std::span<const EraRow> eras;
  std::span<const Grant> grants;
  RegistryCopy here;
  UnixMs timeline_began;  // or any later time
  UnixMs now;
  bool promoted_since_start;  // of this server
  bool synchronous;           // idgen.synchronous_registry
  Millis ttl;                 // idgen.lease_ttl
};

[[nodiscard]] Era plan_era(const EraFacts& facts);

}  // namespace idgen
