// A layout as text: a preset's name, key=value pairs, or a preset followed by pairs.
// Dumps and migrations hold these texts, so none that reads correctly may change its meaning.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/layout/layout.h"

namespace idgen {

inline constexpr std::size_t kMaxLayoutTextBytes = 1000;

enum class LayoutKey : std::uint8_t {
  kEpoch,
  kTick,
  kTimeBits,
  kWorkerBits,
  kSequenceBits,
  kDatacenterBits,
  kMachineBits,  // not stored: it sets worker_bits
  kOrder,
};

// In the order of LayoutKey.
inline constexpr auto kLayoutKeyNames =
    std::to_array<std::string_view>({"epoch", "tick", "time_bits", "worker_bits", "sequence_bits",
                                     "datacenter_bits", "machine_bits", "order"});

enum class ParseError : std::uint8_t {
  kNone,
  kEmpty,
  kTooLong,
  kUnknownPreset,
  kMissingKey,
  kUnknownKey,
  kRepeatedKey,
  kBadValue,
  kEpochInSeconds,
  kEpochAmbiguous,
  kEpochTooFine,
  kWorkerBitsDisagree,
  kBreaksRule,  // find_fault(layout) says which
};

struct ParsedLayout {
  Layout layout{};  // valid if there is no error
  ParseError error = ParseError::kNone;
  LayoutKey key{};             // whose value is bad, or which is repeated
  std::string_view culprit{};  // the part of the input that is wrong
};

[[nodiscard]] ParsedLayout parse_layout(std::string_view text);

using PrintedLayout = std::array<char, 192>;  // ends with a NUL

// Dumps hold this form, so it spells out every key and leans on no preset. The layout is valid.
[[nodiscard]] PrintedLayout print_layout(const Layout& layout);

[[nodiscard]] constexpr const char* order_text(FieldOrder order) {
  return order == FieldOrder::kTimeWorkerSequence ? "time,worker,sequence" : "time,sequence,worker";
}

}  // namespace idgen
