// What a registry and the holders of its leases agree on.
#pragma once

#include <array>
#include <cstdint>

#include "core/base/units.h"

namespace idgen {

// A worker number that nobody else has in the ticks that start within [from, until).
struct Lease {
  Worker worker = kNoWorker;
  UnixMs from = 0;
  UnixMs until = 0;

  bool operator==(const Lease&) const = default;
};

// A random UUID. A token names a holder, and an attempt names one renewal.
using Nonce = std::array<std::uint8_t, 16>;

// How far a holder's clock may be from the registry's.
inline constexpr Millis kMaxClockOffset = 2000;

// How long a number rests between two leases, so that its next holder's clock is past the first.
inline constexpr Millis kSafetyMargin = 3000;
static_assert(kSafetyMargin > kMaxClockOffset);

}  // namespace idgen
