// The arithmetic of layouts, and the rules that keep it from overflowing.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/id/range.h"
#include "core/layout/rules.h"
#include "unit/any_layout.h"

namespace idgen::test {
namespace {

RC_GTEST_PROP(LayoutArithmetic, DecodeUndoesEncode, ()) {
  const Layout layout = any_layout();
  const Fields fields = any_fields(layout);
  RC_ASSERT(has_id(layout, layout.encode(fields)));
  RC_ASSERT(layout.decode(layout.encode(fields)) == fields);
}

RC_GTEST_PROP(LayoutArithmetic, EncodeUndoesDecode, ()) {
  const Layout layout = any_layout();
  const std::int64_t id = any_between(0, last_id(layout));
  RC_ASSERT(layout.encode(layout.decode(id)) == id);
}

RC_GTEST_PROP(LayoutArithmetic, HasNoIdOutsideItsBits, ()) {
  const Layout layout = any_layout();
  RC_ASSERT(!has_id(layout, any_between(INT64_MIN, -1)));
  if (layout.total_bits() < kIdBits) {
    RC_ASSERT(!has_id(layout, any_between(std::int64_t{1} << layout.total_bits(), INT64_MAX)));
  }
}

RC_GTEST_PROP(IdRange, BoundsHoldTheIdsOfOneTickAndLeaveNoGap, ()) {
  const Layout layout = any_layout();
  const Fields fields = any_fields(layout);
  const UnixMs start = layout.start_of(fields.tick);
  const UnixMs time = start + any_between(0, layout.tick_ms - 1);
  RC_ASSERT(lowest_id_at(layout, time) <= layout.encode(fields));
  RC_ASSERT(highest_id_at(layout, time) >= layout.encode(fields));
  RC_ASSERT(layout.decode(lowest_id_at(layout, time)).tick == fields.tick);
  RC_ASSERT(layout.decode(highest_id_at(layout, time)).tick == fields.tick);
  RC_ASSERT(highest_id_at(layout, start - 1) + 1 == lowest_id_at(layout, time));
}

RC_GTEST_PROP(IdRange, TimesOutsideTheLifeHoldNoIssuedId, ()) {
  const Layout layout = any_layout();
  const UnixMs before = any_between(-kLastEnd * 2, layout.epoch - 1);
  RC_ASSERT(lowest_id_at(layout, before) == 0);
  RC_ASSERT(highest_id_at(layout, before) == -1);

  const UnixMs after = any_between(layout.end(), kLastEnd * 2);
  RC_ASSERT(highest_id_at(layout, after) == last_id(layout));
  RC_ASSERT(lowest_id_at(layout, after) == std::min(last_id(layout), INT64_MAX - 1) + 1);
}

TEST(LayoutRules, NameTheFirstBrokenOne) {
  EXPECT_EQ(find_fault({}), LayoutFault::kNone);
  EXPECT_EQ(find_fault({.epoch = -1}), LayoutFault::kEpoch);
  EXPECT_EQ(find_fault({.epoch = kLastEpoch + 1}), LayoutFault::kEpoch);
  EXPECT_EQ(find_fault({.tick_ms = 0}), LayoutFault::kTick);
  EXPECT_EQ(find_fault({.tick_ms = -1}), LayoutFault::kTick);
  EXPECT_EQ(find_fault({.tick_ms = 1001}), LayoutFault::kTick);
  EXPECT_EQ(find_fault({.time_bits = 0}), LayoutFault::kTimeBits);
  EXPECT_EQ(find_fault({.time_bits = 9, .worker_bits = 31}), LayoutFault::kWorkerBits);
  EXPECT_EQ(find_fault({.time_bits = 9, .sequence_bits = 31}), LayoutFault::kSequenceBits);
  EXPECT_EQ(find_fault({.datacenter_bits = 11}), LayoutFault::kDatacenterBits);
  EXPECT_EQ(find_fault({.time_bits = 42}), LayoutFault::kTooManyBits);
  EXPECT_EQ(find_fault({.time_bits = 255}), LayoutFault::kTooManyBits);
  EXPECT_EQ(find_fault({.order = FieldOrder{2}}), LayoutFault::kUnknownFormat);
  EXPECT_EQ(find_fault({.reserved = 1}), LayoutFault::kUnknownFormat);
}

TEST(LayoutRules, MoreWorkersCanBeReadThanUsed) {
  EXPECT_TRUE(can_generate({.time_bits = 31, .worker_bits = 20}));
  EXPECT_TRUE(is_valid({.time_bits = 30, .worker_bits = 21}));
  EXPECT_FALSE(can_generate({.time_bits = 30, .worker_bits = 21}));
}

TEST(LayoutRules, NoticeWorkerBitsWithoutTheDatacenter) {
  EXPECT_TRUE(seems_to_omit_datacenter({.worker_bits = 5, .datacenter_bits = 5}));
  EXPECT_TRUE(seems_to_omit_datacenter({.worker_bits = 7, .datacenter_bits = 3}));
  EXPECT_TRUE(seems_to_omit_datacenter({.time_bits = 42, .worker_bits = 8, .datacenter_bits = 2}));
  EXPECT_FALSE(seems_to_omit_datacenter({.datacenter_bits = 1}));
  EXPECT_FALSE(seems_to_omit_datacenter({.datacenter_bits = 10}));
  EXPECT_FALSE(seems_to_omit_datacenter({.worker_bits = 5}));
  EXPECT_FALSE(seems_to_omit_datacenter({.worker_bits = 5, .datacenter_bits = 2}));
}

TEST(LayoutRules, TheEndIsATimestamp) {
  constexpr UnixMs kTightEpoch = kLastEnd - (std::int64_t{1} << 53);
  Layout layout{.epoch = kTightEpoch, .time_bits = 53, .worker_bits = 0, .sequence_bits = 0};
  EXPECT_TRUE(is_valid(layout));
  ++layout.epoch;
  EXPECT_EQ(find_fault(layout), LayoutFault::kEndsTooLate);
  layout.time_bits = 63;
  layout.tick_ms = 1000;
  EXPECT_EQ(find_fault(layout), LayoutFault::kEndsTooLate);
}

}  // namespace
}  // namespace idgen::test
