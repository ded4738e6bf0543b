#include "core/layout/frozen_layout.h"

namespace idgen {
namespace {

// The shape, from its lowest bit: five fields of 6 bits, the tick in 10, a checksum in 22, a one.
constexpr int kFieldBits = 6;
constexpr int kTickShift = 5 * kFieldBits;
constexpr int kChecksumShift = kTickShift + 10;
constexpr int kChecksumBits = 22;

static_assert(kMaxTickMs < 1 << (kChecksumShift - kTickShift));

}  // namespace

PackedLayout pack_layout(const Layout& layout) {
  auto shape = static_cast<std::uint64_t>(layout.tick_ms);
  for (const std::uint8_t field : {static_cast<std::uint8_t>(layout.order), layout.datacenter_bits,
                                   layout.sequence_bits, layout.worker_bits, layout.time_bits}) {
    shape = shape << kFieldBits | field;
  }
  const std::uint64_t mixed =
      (static_cast<std::uint64_t>(layout.epoch) * kGoldenRatio + shape) * kGoldenRatio;
  const std::uint64_t checksum = mixed >> (64 - kChecksumBits) | 1U << kChecksumBits;
  return {.epoch = layout.epoch,
          .shape = static_cast<std::int64_t>(checksum << kChecksumShift | shape)};
}

std::optional<Layout> unpack_layout(const PackedLayout& packed) {
  const auto field = [&](int index) {
    return static_cast<std::uint8_t>(packed.shape >> index * kFieldBits & ((1 << kFieldBits) - 1));
  };
  const Layout layout{.epoch = packed.epoch,
                      .tick_ms = static_cast<std::int16_t>(
                          (packed.shape & ((1LL << kChecksumShift) - 1)) >> kTickShift),
                      .time_bits = field(0),
                      .worker_bits = field(1),
                      .sequence_bits = field(2),
                      .datacenter_bits = field(3),
                      .order = static_cast<FieldOrder>(field(4))};
  return pack_layout(layout) == packed ? std::optional{layout} : std::nullopt;
}

}  // namespace idgen
