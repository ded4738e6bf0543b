// The checkpoint is a stored time that is later than every ID of a database. The high-water mark is
// what one run of the server knows about it, and bounds every permit by it.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "core/base/assert.h"
#include "core/base/units.h"
#include "core/generator/step.h"

namespace idgen {

using LogPosition = std::uint64_t;

// It is stored twice: in a copy that dumps carry, and in a spare that no restore sets back.
enum class CheckpointCopy : std::uint8_t { kDumped, kSpare };

// What is written survives a crash only after flush(), and then with all that was written before.
template <typename Store>
concept CheckpointStore = requires(Store store, CheckpointCopy copy, UnixMs time, Millis lead,
                                   LogPosition position) {
  { store.read(copy) } -> std::same_as<UnixMs>;
  { store.raise(copy, time) } -> std::same_as<LogPosition>;  // never lowers the value
  // How far ahead of the clock the checkpoint was written. Dumps carry this too.
  { store.read_lead() } -> std::same_as<Millis>;
  store.set_lead(lead);
  { store.set(copy, time) } -> std::same_as<LogPosition>;
  store.flush(position);
};

[[nodiscard]] UnixMs read_checkpoint(CheckpointStore auto& store) {
  return std::max(store.read(CheckpointCopy::kDumped), store.read(CheckpointCopy::kSpare));
}

// The caller keeps writers apart, and gives the start of the current tick as `now`.
class HighWaterMark {
 public:
  // A stored time that this run did not write may have IDs below it that no counter remembers, so
  // permits begin there.
  void observe(CheckpointStore auto& store) {
    if (const UnixMs stored = read_checkpoint(store); stored > written_) {
      floor_ = std::max(floor_, stored);
      written_ = durable_ = stored;
      lead_ = store.read_lead();
    }
  }

  // After observe(): writes the checkpoint again if someone has set it back. True if so.
  [[nodiscard]] bool repair(CheckpointStore auto& store) {
    const bool lowered = store.read(CheckpointCopy::kDumped) < written_;
    if (lowered) {
      write(store, written_);
      flush(store);
    }
    return lowered;
  }

  void skip_to(UnixMs time) { floor_ = std::max(floor_, time); }

  // What is left of the lease. A new number begins where the old one's permits end, which keeps the
  // IDs in order.
  [[nodiscard]] Permit begin(Permit lease) {
    if (lease.worker != worker_) {
      worker_ = lease.worker;
      floor_ = std::max(floor_, permits_end_);
    }
    lease.from = std::max(floor_, lease.from);
    return lease;
  }

  // Moves the checkpoint on if half of the lead is used, and cuts the permit off where it is
  // durable. The permit comes from begin(), and covers `now`.
  [[nodiscard]] Permit extend(CheckpointStore auto& store, Permit permit, UnixMs now, Millis lead) {
    // The last write has had a quarter of the lead to reach the disk by itself.
    flush(store);
    if (written_ - now <= lead / 2) {
      lead_ = lead;
      write(store, now + lead);
    }
    if (now >= durable_) {
      flush(store);
    }
    IDGEN_ASSERT(now < durable_ && durable_ <= written_);
    return cut_off(permit, durable_);
  }

  // For a standby, which cannot write. Its lease alone keeps its IDs unique.
  [[nodiscard]] Permit extend_unlogged(Permit permit, UnixMs now, Millis window) {
    return cut_off(permit, now + window);
  }

  // Sets the checkpoint back and forgets the past. Every number used so far must be in quarantine
  // until reach().
  void restart_at(CheckpointStore auto& store, UnixMs time) {
    store.set(CheckpointCopy::kSpare, time);
    store.flush(store.set(CheckpointCopy::kDumped, time));
    *this = HighWaterMark{};
    floor_ = written_ = durable_ = time;
  }

  [[nodiscard]] UnixMs written() const { return written_; }
  [[nodiscard]] UnixMs reach() const { return std::max(written_, permits_end_); }
  [[nodiscard]] Millis lead() const { return lead_; }

 private:
  Permit cut_off(Permit permit, UnixMs ceiling) {
    permit.until = std::min(permit.until, ceiling);
    permits_end_ = std::max(permits_end_, permit.until);
    return permit;
  }

  // The spare comes last, so that a crash between the two does not look like a restore.
  void write(CheckpointStore auto& store, UnixMs time) {
    if (store.read_lead() != lead_) {
      store.set_lead(lead_);
    }
    store.raise(CheckpointCopy::kDumped, time);
    position_ = store.raise(CheckpointCopy::kSpare, time);
    written_ = time;
  }

  void flush(CheckpointStore auto& store) {
    store.flush(position_);
    durable_ = written_;
  }

  Worker worker_ = kNoWorker;
  UnixMs floor_ = 0;        // no permit begins earlier
  UnixMs permits_end_ = 0;  // of the latest that was handed out
  UnixMs written_ = 0;
  UnixMs durable_ = 0;
  Millis lead_ = 0;           // the window and a slow disk's margin, when written_ was written
  LogPosition position_ = 0;  // of the write of written_
};

}  // namespace idgen
