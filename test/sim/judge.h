// Checks every ID against the guarantees, and excuses a repeat only within the stated limits.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/generator/step.h"
#include "core/layout/worker_range.h"

namespace idgen::sim {

using Id = std::int64_t;
using Serial = std::int64_t;  // counts all IDs, and names runs and lineages

inline constexpr Id kNoId = -1;

// Who holds a local lease.
struct WorkerConfig {
  std::uint64_t hash = 0;
  std::uint32_t timeline = 1;

  bool operator==(const WorkerConfig&) const = default;
};

// The circumstances in which a number was taken.
struct Tenure {
  bool local = false;
  bool logged = true;    // false on a standby
  bool forced = false;   // configured, or every number had a row
  bool crowded = false;  // enough numbers had rows to empty a hand
  WorkerConfig holder{};
  WorkerRange range{};
};

// How far a database had got.
struct Mark {
  Serial serial = 0;
  Id last_id = kNoId;  // later calls must return more
};

// The IDs that a database must know of: its own, and its ancestors' up to the point of the copy.
struct Lineage {
  Serial name = 0;
  std::vector<std::pair<Serial, Serial>> ancestors;  // name and last serial
  Mark mark;
  Serial retired_at = 0;

  void branch(Serial new_name, Mark at);
  [[nodiscard]] bool includes(Serial other, Serial serial) const;
};

// One call's result.
struct Issue {
  Id id;
  Serial run;
  Tenure tenure;
  UnixMs clock;    // as read during the call
  Id must_exceed;  // the database's greatest ID when the call began
};

class Judge {
 public:
  explicit Judge(const Layout& layout) : layout_(layout) {}

  Serial next_serial() { return ++serial_; }

  void check(const Issue& issue, const Lineage& lineage);

  // Overlapping parts of grants are a repeat that only waits for the right clocks.
  void check_handed_out(Serial run, const Permit& part);

  void require(bool holds, const char* what);

  // A grant that a stated limit puts into two hands.
  void excuse(const Permit& grant) { shared_.push_back(grant); }

  [[nodiscard]] const std::string& violation() const { return violation_; }
  [[nodiscard]] std::size_t ids() const { return origins_.size(); }

 private:
  struct Origin {
    Serial serial;
    Serial lineage;
    Serial run;
    Tenure tenure;
  };

  [[nodiscard]] bool within_limits(const Origin& first, const Issue& again,
                                   const Lineage& lineage) const;
  [[nodiscard]] bool is_shared(const Permit& part) const;
  void require_of(Id id, bool holds, const char* what);

  Layout layout_;
  Serial serial_ = 0;
  std::unordered_multimap<Id, Origin> origins_;
  std::vector<std::pair<Serial, Permit>> handed_out_;  // by run
  std::vector<Permit> shared_;
  std::string violation_;
};

// Timelines closer than this draw from different hands.
[[nodiscard]] Worker hands_in(WorkerRange range);

}  // namespace idgen::sim
