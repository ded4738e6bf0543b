#include "core/layout/frozen_layout.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "core/layout/presets.h"
#include "core/layout/rules.h"

namespace idgen {
namespace {

// Databases hold these numbers. If this test fails, the change is wrong.
TEST(FrozenLayout, KeepsItsStoredFormat) {
  EXPECT_EQ(pack_layout(Layout{}), (PackedLayout{1'767'225'600'000, 5'822'059'205'682'578'089}));
  const Layout every_field{.epoch = 1'409'529'600'000,
                           .tick_ms = 1000,
                           .time_bits = 39,
                           .worker_bits = 16,
                           .sequence_bits = 8,
                           .datacenter_bits = 3,
                           .order = FieldOrder::kTimeSequenceWorker};
  const PackedLayout stored{1'409'529'600'000, 6'659'395'557'524'276'263};
  EXPECT_EQ(pack_layout(every_field), stored);
  EXPECT_EQ(unpack_layout(stored), every_field);
}

TEST(FrozenLayout, IsNotFoundInUnusedSequences) {
  EXPECT_FALSE(unpack_layout({0, 0}));
  EXPECT_FALSE(unpack_layout({1, 1}));
  EXPECT_FALSE(unpack_layout({Layout{}.epoch, 0}));
  EXPECT_FALSE(unpack_layout({0, pack_layout(Layout{}).shape}));
}

TEST(FrozenLayout, IsNotFoundInHalvesOfTwoPresets) {
  for (const Preset& left : kPresets) {
    for (const Preset& right : kPresets) {
      EXPECT_EQ(unpack_layout({left.layout.epoch, pack_layout(right.layout).shape}).has_value(),
                left.layout.epoch == right.layout.epoch)
          << left.name << " and " << right.name;
    }
  }
}

RC_GTEST_PROP(FrozenLayout, GivesBackEveryLayout, ()) {
  const auto up_to = [](std::int64_t high) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::int64_t>(0, high + 1));
  };
  Layout layout{.epoch = up_to(kLastEpoch),
                .tick_ms = static_cast<std::int16_t>(1 + up_to(kMaxTickMs - 1)),
                .time_bits = static_cast<std::uint8_t>(up_to(kIdBits)),
                .worker_bits = static_cast<std::uint8_t>(up_to(kMaxWorkerBits)),
                .sequence_bits = static_cast<std::uint8_t>(up_to(kMaxSequenceBits)),
                .order = static_cast<FieldOrder>(up_to(1))};
  layout.datacenter_bits = static_cast<std::uint8_t>(up_to(layout.worker_bits));
  const PackedLayout packed = pack_layout(layout);
  RC_ASSERT(packed.shape > 0);
  RC_ASSERT((unpack_layout(packed) == layout));
}

}  // namespace
}  // namespace idgen
