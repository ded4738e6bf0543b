// Stored state behind a write-ahead log: a crash or a lagging copy keeps only some of the writes.
#pragma once

#include <algorithm>
#include <vector>

#include "core/generator/high_water_mark.h"
#include "sim/dice.h"

namespace idgen::sim {

template <typename State>
class Log {
 public:
  [[nodiscard]] const State& latest() const { return states_.back(); }
  [[nodiscard]] LogPosition end() const { return states_.size() - 1; }
  [[nodiscard]] State& durable() { return states_[flushed_]; }

  // A new state, to be changed by the caller.
  State& write() { return states_.emplace_back(State{latest()}); }

  void flush(LogPosition position) { flushed_ = std::max(flushed_, position); }

  // Some of the unflushed writes may have reached the disk by themselves.
  void crash(Dice& dice) { cut_at(flushed_ + dice.index_below(end() - flushed_ + 1)); }

  // Leaves what a standby has that is `lag` writes behind.
  void fall_behind(LogPosition lag) { cut_at(flushed_ - std::min(lag, flushed_)); }

 private:
  void cut_at(LogPosition position) {
    states_.resize(position + 1);
    flushed_ = position;
  }

  std::vector<State> states_{1};
  LogPosition flushed_ = 0;
};

}  // namespace idgen::sim
