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

// Any valid layout reads IDs. Only one that passes this may be a database's or a registry's, since
// choosing a worker number takes time and memory for each number.
[[nodiscard]] bool can_generate(const Layout& layout);

// Whether worker_bits looks as if it was meant without the datacenter, as Twitter counts them.
[[nodiscard]] bool seems_to_omit_datacenter(const Layout& layout);

}  // namespace idgen
