// The checkpoint, in two sequences: one that dumps carry, and a spare that no restore sets back.
#pragma once

#include <algorithm>

#include "pg/storage/sequence_page.h"

namespace idgen::pg {

// Writes are ordered so that, wherever a crash cuts the WAL, the spare is not the greater.
class Checkpoint {
 public:
  // idgen.checkpoint and idgen.spare_checkpoint. Writing needs the database lock.
  explicit Checkpoint(const SequencePair& sequences)
      : dumped_(sequences.first), spare_(sequences.second) {}

  [[nodiscard]] UnixMs read() const { return std::max(dumped_.read(), spare_.read()); }

  LogPosition raise(UnixMs time) {
    dumped_.raise(time);
    return spare_.raise(time);
  }

  LogPosition lower(UnixMs time) {
    spare_.set(time);
    return dumped_.set(time);
  }

  // True if the one that dumps carry had been set back.
  bool repair() {
    const bool lowered = dumped_.read() < spare_.read();
    if (lowered) {
      flush(dumped_.raise(spare_.read()));
    }
    return lowered;
  }

  static void flush(LogPosition position) { SequencePage::flush(position); }

 private:
  SequencePage dumped_;
  SequencePage spare_;
};

static_assert(CheckpointStore<Checkpoint>);

}  // namespace idgen::pg
