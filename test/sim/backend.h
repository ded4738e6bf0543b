// A session's calls, as in src/pg/generator/next_id.cpp and permit.cpp, cut into steps between
// which any other process may run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "sim/database.h"
#include "sim/keeper.h"
#include "sim/scene.h"

namespace idgen::sim {

// What the processes of one run of a server share.
struct Run {
  explicit Run(Scene& scene) : name(scene.judge.next_serial()), keeper(scene) {}

  Serial name;
  Keeper keeper;
  std::map<Worker, Counter> words;
};

struct Surroundings {
  Scene& scene;
  Run& run;
  Database& database;
  const PermitKey& terms;
  UnixMs clock;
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
    kLaneClock,
    kCheckPermit,
    kRenew,
    kLoad,
    kClock,
    kSwap,
  };

  struct Held {
    Published source;
    Generation generation;
  };

  // What the usual call uses.
  struct Fast {
    TickCache lane;
    Worker worker = kNoWorker;
    Tenure tenure;
  };

  void begin_call(const Surroundings& here);
  void try_lane(const Surroundings& here);
  Outcome check_permit(const Surroundings& here);
  Outcome renew(const Surroundings& here);
  Outcome plan(const Surroundings& here);
  Outcome wait_or_refuse(const Surroundings& here);
  Outcome swap(const Surroundings& here);
  void submit(const Surroundings& here, Id id);
  void drop_permit();

  Phase phase_ = Phase::kIdle;
  UnixMs asleep_until_ = 0;
  bool has_permit_ = false;
  Held held_{};
  Fast fast_;

  // The call in progress.
  std::int64_t wanted_ = 0;
  std::optional<Permit> grant_;
  Counter seen_ = 0;
  UnixMs clock_ = 0;
  Step step_{};
  Fast planned_;

  // For the judge.
  Id must_exceed_ = kNoId;
  int order_breaks_ = 0;
  int permits_at_this_time_ = 0;
};

}  // namespace idgen::sim
