// What all machines of one schedule share: settings, true time, the network and the checker.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/registry/keeper.h"
#include "sim/checker.h"
#include "sim/rng.h"

namespace idgen::sim {

struct Settings {
  Layout layout;
  Millis window;
  Millis max_clock_wait;
  Millis ttl;
  bool synchronous_registry;
};

// A machine's wall clock. Its monotonic clock is the true time.
struct Clock {
  Millis offset = 0;
  int drift_percent = 0;

  void run_for(Millis elapsed) { offset += elapsed * drift_percent / 100; }
};

// A request on its way to the registry or, once answered, on its way back.
struct Message {
  Serial connection;
  UnixMs due;
  LeaseRequest request;
  UnixMs holder_clock;
  std::optional<Result<Lease>> reply{};
};

struct State {
  Rng rng;
  Settings settings;
  Checker checker;
  UnixMs time;
  std::vector<Message> outbox{};

  // Lets the rest of the world run while one process waits for its disk. No fault strikes then.
  std::function<void(Millis)> stall{};
  bool stalled = false;

  [[nodiscard]] UnixMs read(const Clock& clock) const { return time + clock.offset; }
};

}  // namespace idgen::sim
