// Stored data behind a write-ahead log: a crash or a lagging copy keeps only some of the writes.
#pragma once

#include <algorithm>
#include <vector>

#include "core/generator/high_water_mark.h"
#include "sim/rng.h"

namespace idgen::sim {

template <typename Data>
class Log {
 public:
  [[nodiscard]] const Data& latest() const { return versions_.back(); }
  [[nodiscard]] Data& latest() { return versions_.back(); }
  [[nodiscard]] Data& durable() { return versions_[flushed_]; }
  [[nodiscard]] LogPosition end() const { return versions_.size() - 1; }
  [[nodiscard]] LogPosition flushed() const { return flushed_; }

  // A new version, to be changed by the caller.
  Data& write() { return versions_.emplace_back(Data{latest()}); }

  void flush(LogPosition position) { flushed_ = std::max(flushed_, position); }

  // Some of the unflushed writes may have reached the disk by themselves.
  void crash(Rng& rng) { cut_at(flushed_ + rng.index_below(end() - flushed_ + 1)); }

  // Leaves what a standby has that is `lag` writes behind.
  void fall_behind(LogPosition lag) { cut_at(flushed_ - std::min(lag, flushed_)); }

 private:
  void cut_at(LogPosition position) {
    versions_.resize(position + 1);
    flushed_ = position;
  }

  std::vector<Data> versions_{1};
  LogPosition flushed_ = 0;
};

}  // namespace idgen::sim
