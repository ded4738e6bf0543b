// One schedule: machines under random faults, and then a calm in which service must return.
#pragma once

#include <cstdint>
#include <string>

#include "sim/checker.h"

namespace idgen::sim {

enum class Leases : std::uint8_t { kLocal, kRegistry, kEither };

struct Report {
  std::string violation;  // empty if every guarantee held
  std::int64_t ids = 0;
  std::int64_t refusals = 0;
  std::int64_t faults = 0;
  Draws draws;

  bool operator==(const Report&) const = default;
};

[[nodiscard]] Report run_schedule(Leases leases, std::uint64_t seed);

}  // namespace idgen::sim
