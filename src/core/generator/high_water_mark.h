// What one run of a server knows about one database's checkpoint, and the permits that follow.
//
// The checkpoint is a stored time, later than every ID of the database. The caller keeps writers
// apart, and gives the start of the current tick as `now`.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "core/base/units.h"
#include "core/generator/step.h"

namespace idgen {

using LogPosition = std::uint64_t;

// raise() never lowers the value. What it writes survives a crash only after flush().
template <typename Store>
concept CheckpointStore = requires(Store store, UnixMs time, LogPosition position) {
  { store.read() } -> std::same_as<UnixMs>;
  { store.raise(time) } -> std::same_as<LogPosition>;
  store.flush(position);
};

// A permit, and the time from which its users should try for the next.
struct Offer {
  Permit permit;
  UnixMs refresh_at = 0;
};

class HighWaterMark {
 public:
  // Takes in what others did to the stored value. True if it had been lowered, and is repaired.
  template <CheckpointStore Store>
  [[nodiscard]] bool reconcile(Store& store) {
    const UnixMs stored = store.read();
    if (stored > written_) {
      // Not written by this run, so IDs that no word remembers may reach up to it.
      floor_ = std::max(floor_, stored);
      written_ = durable_ = stored;
    } else if (stored < written_) {
      position_ = store.raise(written_);
      flush(store);
      return true;
    }
    return false;
  }

  // A permit within the lease and below a durable checkpoint. It is empty, and nothing is written,
  // until the clock reaches its beginning.
  template <CheckpointStore Store>
  [[nodiscard]] Offer offer(Store& store, const Permit& lease, UnixMs now, Millis window) {
    const Permit permit = begin(lease);
    if (!permit.covers(now)) {
      return empty(permit);
    }
    // The last offer's write has had a quarter of a window to reach the disk by itself.
    flush(store);
    if (written_ - now <= window / 2) {
      position_ = store.raise(now + window);
      written_ = now + window;
    }
    if (now >= durable_) {
      flush(store);
    }
    return hand_out(permit, durable_, now, window);
  }

  // For a standby, which cannot write. Its lease alone keeps its IDs unique.
  [[nodiscard]] Offer offer_unlogged(const Permit& lease, UnixMs now, Millis window) {
    const Permit permit = begin(lease);
    return permit.covers(now) ? hand_out(permit, now + window, now, window) : empty(permit);
  }

  // Forgets the past. Every number used so far must be barred until high_water(), and the stored
  // value set to `time`.
  void restart_at(UnixMs time) {
    *this = HighWaterMark{};
    floor_ = written_ = durable_ = time;
  }

  [[nodiscard]] UnixMs written() const { return written_; }
  [[nodiscard]] UnixMs high_water() const { return std::max(written_, handed_until_); }

 private:
  // A new number begins where the old one's permits end, which keeps the IDs in order.
  Permit begin(const Permit& lease) {
    if (lease.worker != worker_) {
      worker_ = lease.worker;
      floor_ = std::max(floor_, handed_until_);
    }
    return {.worker = worker_, .from = std::max(floor_, lease.from), .until = lease.until};
  }

  static Offer empty(Permit permit) {
    permit.until = permit.from;
    return {.permit = permit, .refresh_at = permit.from};
  }

  Offer hand_out(Permit permit, UnixMs ceiling, UnixMs now, Millis window) {
    permit.until = std::min(permit.until, ceiling);
    handed_until_ = std::max(handed_until_, permit.until);
    return {.permit = permit,
            .refresh_at = std::min(permit.until, now + std::max<Millis>(window / 4, 1))};
  }

  template <CheckpointStore Store>
  void flush(Store& store) {
    store.flush(position_);
    durable_ = written_;
  }

  Worker worker_ = kNoWorker;
  UnixMs floor_ = 0;
  UnixMs handed_until_ = 0;
  UnixMs written_ = 0;
  UnixMs durable_ = 0;
  LogPosition position_ = 0;  // of the write of written_
};

}  // namespace idgen
