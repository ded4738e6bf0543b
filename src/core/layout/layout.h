// How an ID's bits divide into time, worker and sequence.
#pragma once

#include <compare>
#include <cstdint>

#include "core/base/units.h"

namespace idgen {

enum class FieldOrder : std::uint8_t { kTimeWorkerSequence, kTimeSequenceWorker };

struct Fields {
  Tick tick;
  Worker worker;
  std::int32_t sequence;

  bool operator==(const Fields&) const = default;
};

inline constexpr int kIdBits = 63;
inline constexpr int kMaxWorkerBits = 20;          // of a layout that makes IDs
inline constexpr int kMaxReadableWorkerBits = 30;  // of one that only reads them
inline constexpr int kMaxSequenceBits = 30;
inline constexpr Millis kMaxTickMs = 1000;

// Also the stored form of snowflake_layout, and a hash key: it has no padding, and must not change.
struct Layout {
  UnixMs epoch = 1'767'225'600'000;  // 2026-01-01 UTC
  std::int16_t tick_ms = 1;
  std::uint8_t time_bits = 41;
  std::uint8_t worker_bits = 10;
  std::uint8_t sequence_bits = 12;
  std::uint8_t datacenter_bits = 0;  // the top of the worker field
  FieldOrder order = FieldOrder::kTimeWorkerSequence;
  std::uint8_t reserved = 0;

  // The order means nothing, but indexes keep it.
  auto operator<=>(const Layout&) const = default;

  [[nodiscard]] constexpr int time_shift() const { return worker_bits + sequence_bits; }
  [[nodiscard]] constexpr int worker_shift() const {
    return order == FieldOrder::kTimeWorkerSequence ? sequence_bits : 0;
  }
  [[nodiscard]] constexpr int sequence_shift() const {
    return order == FieldOrder::kTimeWorkerSequence ? 0 : worker_bits;
  }
  [[nodiscard]] constexpr int machine_bits() const { return worker_bits - datacenter_bits; }
  [[nodiscard]] constexpr int total_bits() const { return time_bits + time_shift(); }

  [[nodiscard]] constexpr Worker workers() const { return Worker{1} << worker_bits; }
  [[nodiscard]] constexpr std::int32_t ids_per_tick() const { return 1 << sequence_bits; }
  [[nodiscard]] constexpr Tick ticks() const { return Tick{1} << time_bits; }

  // Negative before the epoch, and ticks() or more after the end.
  [[nodiscard]] constexpr Tick tick_at(UnixMs time) const {
    return floor_div(time - epoch, tick_ms);
  }
  [[nodiscard]] constexpr UnixMs start_of(Tick tick) const { return epoch + tick * tick_ms; }
  // The first instant that the layout cannot express.
  [[nodiscard]] constexpr UnixMs end() const { return start_of(ticks()); }

  // Each field must fit its bits.
  [[nodiscard]] constexpr std::int64_t encode(Fields fields) const {
    return fields.tick << time_shift() | std::int64_t{fields.worker} << worker_shift() |
           std::int64_t{fields.sequence} << sequence_shift();
  }
  [[nodiscard]] constexpr Fields decode(std::int64_t id) const {
    return {.tick = id >> time_shift(),
            .worker = static_cast<Worker>(id >> worker_shift() & (workers() - 1)),
            .sequence = static_cast<std::int32_t>(id >> sequence_shift() & (ids_per_tick() - 1))};
  }
};

static_assert(sizeof(Layout) == 16);

}  // namespace idgen
