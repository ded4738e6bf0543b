// Checks every ID against the guarantees, and allows a repeat only within the stated limits.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/generator/local_lease.h"
#include "core/registry/protocol.h"

namespace idgen::sim {

using Id = std::int64_t;
using Serial = std::int64_t;      // orders all events, and names runs and histories
using WorkerSet = std::uint64_t;  // a bit for each number; no layout here has more than 64

inline constexpr Id kNoId = -1;

[[nodiscard]] constexpr WorkerSet bit_of(Worker worker) { return WorkerSet{1} << worker; }

// What a server knows its own claims by.
struct Holder {
  Serial installation = 0;
  std::uint32_t timeline = 0;
  Serial place = 0;

  bool operator==(const Holder&) const = default;
};

// The true circumstances in which a database took a number without a registry.
struct Claim {
  Worker worker = kNoWorker;
  LeaseSource source = LeaseSource::kRegistry;
  Holder holder{};
  WorkerRange range{};
  bool forced = false;   // there was no choice
  Worker free = 0;       // numbers of the range that had no row
  bool deleted = false;  // its row, since
};

// Where an ID's permit came from.
struct Source {
  Serial made_at = 0;
  bool logged = true;  // false on a standby
  Claim claim{};       // empty with a registry

  [[nodiscard]] bool local() const { return claim.source != LeaseSource::kRegistry; }
};

// How far a database had got.
struct Progress {
  Serial serial = 0;
  Id last_id = kNoId;  // later calls must return more
};

// An act after which a stated limit lets a database repeat IDs of earlier permits.
struct Loss {
  Serial at;
  WorkerSet local;
  WorkerSet granted;
  Serial kept_run = 0;  // what this run has issued under this number is not lost
  Worker kept_worker = kNoWorker;
};

// The IDs that a database must know of: its own, and its ancestors' up to the point of the copy.
struct History {
  Serial name = 0;
  std::vector<std::pair<Serial, Serial>> ancestors;  // name and last serial
  Progress progress;
  std::vector<Loss> losses;

  void branch(Serial new_name);
  [[nodiscard]] bool includes(Serial other, Serial serial) const;
};

// One call's result.
struct Issue {
  Id id;
  Serial run;
  Source source;
  UnixMs clock;    // as read during the call
  Id must_exceed;  // the database's greatest ID when the call began
  Serial machine;
  UnixMs clock_was_at;  // before it last went back
};

// Pairs of servers that drew a number each, and how many of those pairs chance should make alike.
struct Draws {
  std::int64_t alike = 0;
  double expected = 0;

  bool operator==(const Draws&) const = default;
};

class Checker {
 public:
  explicit Checker(const Layout& layout) : layout_(layout) {}

  Serial next_serial() { return ++serial_; }

  void check(const Issue& issue, const History& history);

  // Equal numbers, or parts of leases that overlap, are a repeat that waits for the right clocks.
  void check_claim(const Claim& claim);
  void check_taken(Serial run, const Lease& part);

  void require(bool holds, const char* what);

  // A lease that a stated limit gives to two holders.
  void allow_overlap(const Lease& lease) { overlaps_.push_back(lease); }

  [[nodiscard]] const std::string& violation() const { return violation_; }
  [[nodiscard]] std::size_t ids() const { return origins_.size(); }
  [[nodiscard]] Draws draws() const { return draws_; }

 private:
  struct Origin {
    Serial serial;
    Serial history;
    Serial run;
    Serial machine;
    Serial permit_made_at;
    bool local;
    bool logged;
  };

  [[nodiscard]] bool within_limits(const Origin& first, const Issue& again,
                                   const History& history) const;
  [[nodiscard]] bool may_overlap(const Lease& part) const;
  void require_of(Id id, bool holds, const char* what);

  Layout layout_;
  Serial serial_ = 0;
  std::unordered_multimap<Id, Origin> origins_;
  std::vector<Claim> claims_;
  std::vector<std::pair<Serial, Lease>> taken_;  // by run
  std::vector<Lease> overlaps_;
  Draws draws_;
  std::string violation_;
};

}  // namespace idgen::sim
