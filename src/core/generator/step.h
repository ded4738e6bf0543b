// One step of the generator, and the policy for a clock that is behind.
//
// An ID space (layout, worker number) has one counter: the next free position, which is
// tick << sequence_bits | sequence. The caller loads the counter, then reads the clock, plans a
// step here, and owns the planned IDs once its compare-and-swap of the counter succeeds.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/units.h"
#include "core/layout/layout.h"

namespace idgen {

using Counter = std::uint64_t;

// The right to issue under one number in the ticks that start within [from, until).
struct Permit {
  Worker worker = kNoWorker;
  UnixMs from = 0;
  UnixMs until = 0;

  [[nodiscard]] constexpr bool covers(UnixMs tick_start) const {
    return from <= tick_start && tick_start < until;
  }
};

[[nodiscard]] constexpr UnixMs tick_start_at(const Layout& layout, UnixMs now) {
  return layout.start_of(layout.tick_at(now));
}

// A layout of all 63 bits gives up its last tick, so that some bigint lies above every ID.
[[nodiscard]] constexpr UnixMs issuing_end(const Layout& layout) {
  return layout.total_bits() == kIdBits ? layout.end() - layout.tick_ms : layout.end();
}

// The start of the last tick that the counter has used. The counter is not zero.
[[nodiscard]] constexpr UnixMs last_used(const Layout& layout, Counter counter) {
  return layout.start_of(static_cast<Tick>((counter - 1) >> layout.sequence_bits));
}

enum class Verdict : std::uint8_t {
  kIssue,
  kTickFull,      // wait for the next tick
  kClockBehind,   // the counter has been in a later tick
  kBeforePermit,  // the permit has not begun
  kAfterPermit,   // get another permit
};

struct Step {
  Verdict verdict;
  UnixMs resume_at = 0;    // when a wait ends
  Counter position = 0;    // of the first ID; the counter becomes position + count
  std::int64_t count = 0;  // at least one, at most those wanted
};

[[nodiscard]] constexpr Step plan_step(const Layout& layout, const Permit& permit, Counter counter,
                                       UnixMs now, std::int64_t wanted) {
  const Tick tick = layout.tick_at(now);
  const UnixMs start = layout.start_of(tick);
  if (counter != 0 && start < last_used(layout, counter)) {
    return {.verdict = Verdict::kClockBehind, .resume_at = last_used(layout, counter)};
  }
  if (start < permit.from) {
    return {.verdict = Verdict::kBeforePermit,
            .resume_at = tick_start_at(layout, permit.from + layout.tick_ms - 1)};
  }
  if (start >= permit.until) {
    return {.verdict = Verdict::kAfterPermit};
  }
  const Counter first = static_cast<Counter>(tick) << layout.sequence_bits;
  const Counter position = std::max(counter, first);
  const std::int64_t room = layout.ids_per_tick() - static_cast<std::int64_t>(position - first);
  if (room == 0) {
    return {.verdict = Verdict::kTickFull, .resume_at = start + layout.tick_ms};
  }
  return {.verdict = Verdict::kIssue, .position = position, .count = std::min(room, wanted)};
}

struct ClockPolicy {
  Millis max_clock_wait;
  Millis lead;  // how far ahead of a true clock a permit can begin

  // Whether the wait that the step asks for is sat out. If not, the call is refused.
  [[nodiscard]] constexpr bool waits_for(const Layout& layout, const Step& step, UnixMs now) const {
    const Millis wait = step.resume_at - now;
    switch (step.verdict) {
      case Verdict::kClockBehind:
        return wait <= max_clock_wait;
      case Verdict::kBeforePermit:
        return wait <= longest_wait(layout);
      default:
        return true;
    }
  }

  [[nodiscard]] constexpr Millis longest_wait(const Layout& layout) const {
    return lead + max_clock_wait + layout.tick_ms;
  }
};

// Moves on when a database changes its worker number, so that backends drop their permits.
using Generation = std::uint64_t;

// The tick of the last step, worked out once, so that further steps in it need no division.
class TickCache {
 public:
  constexpr TickCache() = default;  // admits nothing

  // The position is one that plan_step() issued.
  constexpr TickCache(const Layout& layout, Worker worker, Counter position, Generation generation)
      : length_(static_cast<std::uint64_t>(layout.tick_ms * kNsPerMs)),
        size_(static_cast<Counter>(layout.ids_per_tick())),
        stride_(std::int64_t{1} << layout.sequence_shift()),
        generation_(generation) {
    const auto tick = static_cast<Tick>(position >> layout.sequence_bits);
    begin_ = layout.start_of(tick) * kNsPerMs;
    first_ = static_cast<Counter>(tick) << layout.sequence_bits;
    first_id_ = layout.encode({.tick = tick, .worker = worker, .sequence = 0});
  }

  // True only where plan_step() would issue the counter's own position. Time alone does not end a
  // cache: the clock can come back to its tick after the database has gone on under another number.
  [[nodiscard]] constexpr bool admits(Counter counter, UnixNs now, Generation generation) const {
    return static_cast<std::uint64_t>(now - begin_) < length_ && counter - first_ < size_ &&
           generation == generation_;
  }

  [[nodiscard]] constexpr std::int64_t id_at(Counter position) const {
    return first_id_ + static_cast<std::int64_t>(position - first_) * stride_;
  }

  // The difference between neighbouring IDs.
  [[nodiscard]] constexpr std::int64_t stride() const { return stride_; }

 private:
  UnixNs begin_ = 0;
  std::uint64_t length_ = 0;
  Counter first_ = 0;
  Counter size_ = 0;
  std::int64_t first_id_ = 0;
  std::int64_t stride_ = 0;
  Generation generation_ = 0;
};

}  // namespace idgen
