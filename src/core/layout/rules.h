// Which layouts are allowed. Layout's arithmetic cannot overflow on those that are.
#pragma once

#include <cstdint>

#include "core/layout/layout.h"

namespace idgen {

inline constexpr UnixMs kLastEpoch = 253'402'300'799'999;  // the end of year 9999
inline constexpr UnixMs kLastEnd = 9'224'318'015'999'999;  // the end of timestamptz's range

enum class LayoutFault : std::uint8_t {
  kNone,
  kEpoch,
  kTick,
  kTimeBits,
  kWorkerBits,
  kSequenceBits,
  kDatacenterBits,
  kTooManyBits,
  kEndsTooLate,
  kUnknownFormat,
};

// The first rule that the layout breaks. Takes any 16 bytes.
[[nodiscard]] LayoutFault find_fault(const Layout& layout);

[[nodiscard]] bool is_valid(const Layout& layout);

}  // namespace idgen
