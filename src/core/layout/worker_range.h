// The worker numbers that a claim may take.
#pragma once

#include <cstdint>
#include <optional>

#include "core/layout/layout.h"

namespace idgen {

struct WorkerRange {
  Worker first;
  Worker count;

  [[nodiscard]] constexpr bool contains(Worker worker) const {
    return worker >= first && worker - first < count;
  }
};

// What idgen.datacenter and idgen.worker_id ask for.
struct WorkerConstraint {
  std::optional<std::int32_t> datacenter;
  std::optional<Worker> worker_id;

  bool operator==(const WorkerConstraint&) const = default;

  // Empty if the layout has no such datacenter, or the number lies outside it.
  [[nodiscard]] constexpr std::optional<WorkerRange> range_in(const Layout& layout) const {
    WorkerRange range{.first = 0, .count = layout.workers()};
    if (datacenter) {
      if (layout.datacenter_bits == 0 || *datacenter < 0 ||
          *datacenter >= 1 << layout.datacenter_bits) {
        return std::nullopt;
      }
      range = {.first = *datacenter << layout.machine_bits(), .count = 1 << layout.machine_bits()};
    }
    if (!worker_id) {
      return range;
    }
    if (!range.contains(*worker_id)) {
      return std::nullopt;
    }
    return WorkerRange{.first = *worker_id, .count = 1};
  }

  [[nodiscard]] constexpr bool allows(const Layout& layout, Worker worker) const {
    const auto range = range_in(layout);
    return range && range->contains(worker);
  }
};

}  // namespace idgen
