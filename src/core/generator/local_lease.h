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

// Rows are only added. A claim has no end. A row with an end is a quarantine, or a grant that this
// database has made as a registry: the number may not be used until then, and every claim of it
// that began earlier is over.
struct LocalRow {
  Worker worker;
  LeaseSource source;
  bool own;  // written by this installation of the extension, on this timeline, in this place
  bool other_host;  // written under another host name or port
  UnixMs valid_from;
  UnixMs valid_until;  // zero for a claim
};

struct ClaimRequest {
  WorkerRange range;
  bool configured;            // the range is one number, to be taken whoever has it
  std::uint64_t random;       // decides a draw
  Worker in_use = kNoWorker;  // kept if its row has been deleted
};

enum class Choice : std::uint8_t {
  kKept,    // this server has a claim
  kNew,     // a row must be added
  kReused,  // likewise, and another server may still use the number
  kNoneFree,
};

struct LocalLease {
  Choice choice = Choice::kNoneFree;
  Worker worker = kNoWorker;
  UnixMs not_before = 0;  // the end of the number's quarantine; for kNoneFree, of the first to end
  std::optional<UnixMs> claimed_at{};  // of the claim that this server has
};

// In all of these, the rows are sorted by worker.

// A server that finds its own claim keeps that number. Any other draws at random from the numbers
// that have no row, or else from those that have been unused for longest.
[[nodiscard]] LocalLease choose_local_lease(std::span<const LocalRow> rows,
                                            const ClaimRequest& request, UnixMs now);

// The time before which the number may not be used, or zero.
[[nodiscard]] UnixMs quarantined_until(std::span<const LocalRow> rows, Worker worker);

// The same, counting only idgen.retire_worker(), and not what this database grants as a registry.
[[nodiscard]] UnixMs retired_until(std::span<const LocalRow> rows, Worker worker);

// When the number was last claimed, or zero.
[[nodiscard]] UnixMs last_claimed(std::span<const LocalRow> rows, Worker worker);

// The claims under which the database may have issued IDs later than a given time, or may yet. A
// claim that a later one has superseded has no IDs beyond the start of that later one.
class LiveClaims {
 public:
  LiveClaims(std::span<const LocalRow> rows, UnixMs time);

  [[nodiscard]] bool includes(const LocalRow& row) const;
  [[nodiscard]] bool has_number(Worker worker) const;
  [[nodiscard]] bool is_superseded(const LocalRow& row) const { return row.valid_from < since_; }

 private:
  std::span<const LocalRow> rows_;
  UnixMs since_ = 0;  // the start of the claim that was the newest at that time
};

}  // namespace idgen
