// RapidCheck generators of valid layouts, and of what they hold.
#pragma once

#include <rapidcheck.h>

#include <cstdint>

#include "core/layout/rules.h"

namespace idgen::test {

// Anywhere from low to high, and often at either end.
inline std::int64_t any_between(std::int64_t low, std::int64_t high) {
  const auto span = static_cast<std::uint64_t>(high - low) + 1;
  const auto random = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
  const std::int64_t inside = low + static_cast<std::int64_t>(random % span);
  return *rc::gen::element(inside, inside, inside, low, high);
}

inline Layout any_layout() {
  Layout layout;
  layout.epoch = any_between(0, kLastEpoch);
  layout.tick_ms = static_cast<std::int16_t>(any_between(1, kMaxTickMs));
  layout.worker_bits = any_between(0, kMaxReadableWorkerBits);
  layout.sequence_bits = any_between(0, kMaxSequenceBits);
  layout.datacenter_bits = any_between(0, layout.worker_bits);
  layout.order = static_cast<FieldOrder>(any_between(0, 1));
  layout.time_bits = any_between(1, kIdBits - layout.time_shift());
  while (find_fault(layout) == LayoutFault::kEndsTooLate) {
    --layout.time_bits;
  }
  return layout;
}

inline Fields any_fields(const Layout& layout) {
  return {.tick = any_between(0, layout.ticks() - 1),
          .worker = static_cast<Worker>(any_between(0, layout.workers() - 1)),
          .sequence = static_cast<std::int32_t>(any_between(0, layout.ids_per_tick() - 1))};
}

}  // namespace idgen::test
