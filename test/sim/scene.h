// What all machines of one schedule share: settings, true time, the network and the judge.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/layout/worker_range.h"
#include "core/registry/protocol.h"
#include "sim/dice.h"
#include "sim/judge.h"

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

enum class Answer : std::uint8_t { kGranted, kLeaseLost, kRefused };

// A request on its way to the registry or, once answered, on its way back.
struct Message {
  Serial connection;
  UnixMs due;
  Request request;
  WorkerRange range;
  UnixMs holder_clock;
  std::optional<Answer> answer{};
  Permit grant{};
};

struct Scene {
  Dice dice;
  Settings settings;
  Judge judge;
  UnixMs time;
  std::vector<Message> outbox{};

  [[nodiscard]] UnixMs read(const Clock& clock) const { return time + clock.offset; }
};

}  // namespace idgen::sim
