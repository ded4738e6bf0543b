// A session's calls of the core, cut into steps between which any other process may run.
#pragma once

#include <cstdint>
#include <optional>

#include "sim/database.h"
#include "sim/keeper_process.h"
#include "sim/state.h"

namespace idgen::sim {

struct Surroundings {
  State& state;
  Machine& machine;
  KeeperProcess& keeper;
  Database& database;
  PermitKey key;

  [[nodiscard]] UnixMs clock() const { return state.read(machine.clock); }
  [[nodiscard]] UnixMs tick_start() const { return tick_start_at(key.layout, clock()); }
};

enum class Outcome : std::uint8_t { kRunning, kServed, kRefused, kFarAhead };

class Backend {
 public:
  // Runs the next step of the call, or begins one.
  Outcome step(const Surroundings& here);

  void cancel();
  void suspend_until(UnixMs time) { asleep_until_ = time; }

 private:
  enum class Phase : std::uint8_t {
    kIdle,
    kTryTickCache,
    kCheckPermit,
    kExtend,
    kAwaitDisk,
    kLoad,
    kPlan,
    kSwap,
  };

  // The database's permit, as this backend last saw it.
  struct Seen {
    PermitKey key;
    SharedPermit shared;
    Generation generation = 0;
    Source source;
  };

  // What the usual call uses.
  struct Fast {
    TickCache tick;
    Worker worker = 0;
    Source source;
  };

  void begin_call(const Surroundings& here);
  void try_tick_cache(const Surroundings& here);
  Outcome check_permit(const Surroundings& here);
  Outcome extend(const Surroundings& here);
  Outcome plan(const Surroundings& here);
  Outcome wait_or_refuse(const Surroundings& here);
  Outcome swap(const Surroundings& here);
  void look_at_issuer(const Surroundings& here, const PermitKey& key);
  Outcome cache_permit(const Surroundings& here);
  void submit(const Surroundings& here, Id id);
  void drop_permit();

  Phase phase_ = Phase::kIdle;
  UnixMs asleep_until_ = 0;
  Seen seen_;
  std::optional<Permit> permit_;
  Fast fast_;

  // The call in progress.
  std::int64_t wanted_ = 0;
  std::optional<Lease> granted_;
  Counter counter_ = 0;
  UnixMs clock_ = 0;
  Step step_{};
  Fast planned_;

  // For the checker.
  Id must_exceed_ = kNoId;
  int order_breaks_ = 0;
  int permits_at_this_time_ = 0;
};

}  // namespace idgen::sim
