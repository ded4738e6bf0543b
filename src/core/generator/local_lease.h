// How a database without a registry chooses its worker number, from the rows of idgen.lease.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/base/units.h"
#include "core/generator/step.h"
#include "core/layout/worker_range.h"

namespace idgen {

enum class LeaseSource : std::uint8_t { kLocal, kConfigured, kRetired, kRegistry };

// Where a server's worker number comes from: its settings idgen.registry, .datacenter and
// .worker_id.
struct WorkerConfig {
  bool uses_registry = false;
  WorkerConstraint constraint;

  bool operator==(const WorkerConfig&) const = default;
};

[[nodiscard]] constexpr LeaseSource lease_source(const WorkerConfig& config) {
  if (config.uses_registry) {
    return LeaseSource::kRegistry;
  }
  return config.constraint.worker_id ? LeaseSource::kConfigured : LeaseSource::kLocal;
}

// A hash of where a server runs. It tells a copy of a server from the server itself.
using Place = std::uint64_t;
inline constexpr Place kNoPlace = 0;  // in the rows of version 0.1.0

// Rows are only added. A claim has no end. A row with an end is a quarantine: the number may not be
// used until then, and every claim of it that began earlier is over.
struct LocalRow {
  Worker worker;
  LeaseSource source;
  bool same_timeline;  // written by this installation of the extension, on its present timeline
  Place place;
  UnixMs valid_from;
  UnixMs valid_until;  // zero for a claim
};

// What a database knows about where it comes from, and where it runs.
struct Lineage {
  std::uint64_t hash;      // of what all its copies and timelines share
  std::uint32_t timeline;  // from 1
  Place place;
  Place birthplace = kNoPlace;  // where the extension was created, if that was on this timeline
};

struct ClaimRequest {
  Lineage lineage;
  WorkerRange range;
  bool configured;            // the range is one number, to be taken whoever has it
  Worker in_use = kNoWorker;  // kept if its row has been deleted
};

enum class Choice : std::uint8_t {
  kKept,         // this server has a claim
  kCarriedOver,  // it has one without a place, so a row must be added
  kNew,          // a row must be added
  kReused,       // likewise, and another server may still use the number
  kNoneFree,
};

struct LocalLease {
  Choice choice = Choice::kNoneFree;
  Worker worker = kNoWorker;
  UnixMs not_before = 0;  // the end of the number's quarantine; for kNoneFree, of the first to end
  std::optional<UnixMs> claimed_at{};  // of the claim that this server has
};

// In all three, the rows are sorted by worker.
[[nodiscard]] LocalLease choose_local_lease(std::span<const LocalRow> rows,
                                            const ClaimRequest& request, UnixMs now);

// The time before which the number may not be used, or zero.
[[nodiscard]] UnixMs quarantined_until(std::span<const LocalRow> rows, Worker worker);

// The same, counting only idgen.retire_worker(), and not what this database grants as a registry.
[[nodiscard]] UnixMs retired_until(std::span<const LocalRow> rows, Worker worker);

[[nodiscard]] inline bool is_open_claim(std::span<const LocalRow> rows, const LocalRow& row) {
  return row.valid_until == 0 && row.valid_from >= quarantined_until(rows, row.worker);
}

}  // namespace idgen
