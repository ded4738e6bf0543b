// One database: the storage under the core's PermitIssuer, and what can happen to it.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "core/generator/permit_issuer.h"
#include "sim/log.h"
#include "sim/state.h"

namespace idgen::sim {

// Thrown between two writes, where the process dies or an error ends its statement.
struct Interruption {};

// What the databases of a server share. A restart replaces `run` and `counters`.
struct Machine {
  Clock clock;
  Serial place = 0;
  std::uint32_t timeline = 1;
  bool standby = false;
  Millis flush_takes = 0;
  int writes_until_interruption = 0;  // zero for never

  Serial run = 0;
  std::array<Counter, 64> counters{};

  // For the checker.
  Serial name = 0;
  UnixMs last_reading = 0;
  UnixMs clock_was_at = 0;  // before it last went back
};

class Database {
 public:
  explicit Database(State& state);

  // These two work on a copy of the issuer, which an interruption discards, as the server's do.
  Result<SharedPermit> extend(Machine& machine, const PermitRequest& request);
  void retire(Machine& machine, const PermitKey& key);

  // What scripts and restores do.
  void lower_dumped_checkpoint(UnixMs time);
  void reset_both_checkpoints();
  void delete_lease_rows(UnixMs now);

  void flush_all() { log_.flush(log_.end()); }
  void crash();
  void fall_behind(LogPosition lag);
  void reinstall() { installation_ = state_->checker.next_serial(); }

  void note_issued(Id id, bool ordered, bool logged);
  [[nodiscard]] Worker numbers_taken(WorkerRange range) const;

  PermitIssuer issuer;
  bool locked = false;  // by a call of extend() or retire()
  bool lease_table_locked = false;

  // For the checker.
  Source source;  // of the issuer's current permit
  History history;
  int order_breaks = 0;  // times that the IDs were allowed to go back

 private:
  class Store;

  struct Row {
    LocalRow columns;
    Holder holder;
  };

  struct Stored {
    std::array<UnixMs, 2> checkpoints{};
    Millis lead = 0;
    std::shared_ptr<const std::vector<Row>> rows = std::make_shared<std::vector<Row>>();

    // For the checker.
    Progress progress;        // reached while this version was the durable one, or before
    UnixMs lowered_from = 0;  // until the server has dealt with it
    bool was_reset = false;   // lowered by a script, not by a retirement
    Permit retired;           // of a registry's number, as far as it had been used

    [[nodiscard]] UnixMs checkpoint() const { return std::max(checkpoints[0], checkpoints[1]); }
  };

  [[nodiscard]] Holder holder(const Machine& machine) const {
    return {installation_, machine.timeline, machine.place};
  }
  [[nodiscard]] const Claim* own_claim(const Machine& machine, Worker worker,
                                       LeaseSource kind) const;
  void note_claim(const Machine& machine, const PermitKey& key, Worker worker);
  [[nodiscard]] Loss loss_in_retirement(const Machine& machine) const;
  void allow_going_back();
  void allow_any_repeat();

  State* state_;
  Log<Stored> log_;
  Serial installation_ = 0;

  // For the checker.
  std::vector<Claim> claims_;
  Permit last_granted_;            // the last permit in this run, if it was a registry's
  Worker last_drawn_ = kNoWorker;  // in this run, unless a configured number has followed
  bool checkpoint_seen_ = false;   // in this run
  bool last_id_logged_ = true;
};

}  // namespace idgen::sim
