#include "core/generator/step.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <limits>

namespace idgen {
namespace {

// Ticks of 10 ms from 1000, with four IDs in each.
constexpr Layout kSmall{
    .epoch = 1000, .tick_ms = 10, .time_bits = 20, .worker_bits = 2, .sequence_bits = 2};
constexpr Permit kAlways{.worker = 1, .from = 0, .until = std::numeric_limits<UnixMs>::max()};

constexpr Counter counter_at(Tick tick, int used) {
  return (static_cast<Counter>(tick) * 4) + used;
}

Layout any_small_layout() {
  return {
      .epoch = *rc::gen::inRange<UnixMs>(0, 2'000'000'000'000),
      .tick_ms = *rc::gen::element<std::int16_t>(1, 2, 10, 1000),
      .time_bits = 20,
      .worker_bits = *rc::gen::inRange<std::uint8_t>(0, 5),
      .sequence_bits = *rc::gen::inRange<std::uint8_t>(0, 4),
      .order = *rc::gen::element(FieldOrder::kTimeWorkerSequence, FieldOrder::kTimeSequenceWorker)};
}

std::int64_t any_in(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

TEST(Step, StartsALaterTickAtSequenceZero) {
  const Step step = plan_step(kSmall, kAlways, counter_at(5, 3), 1079, 1);
  EXPECT_EQ(step.verdict, Verdict::kIssue);
  EXPECT_EQ(step.position, counter_at(7, 0));
  EXPECT_EQ(step.count, 1);
}

TEST(Step, GivesABatchOnlyTheRestOfTheTick) {
  const Step step = plan_step(kSmall, kAlways, counter_at(5, 1), 1050, 100);
  EXPECT_EQ(step.position, counter_at(5, 1));
  EXPECT_EQ(step.count, 3);
}

TEST(Step, WaitsOutAFullTickWithoutBlamingTheClock) {
  const Step step = plan_step(kSmall, kAlways, counter_at(5, 4), 1053, 1);
  EXPECT_EQ(step.verdict, Verdict::kTickFull);
  EXPECT_EQ(step.resume_at, 1060);
}

TEST(Step, ResumesInTheVeryTickLastUsed) {
  const Step behind = plan_step(kSmall, kAlways, counter_at(5, 2), 1049, 1);
  EXPECT_EQ(behind.verdict, Verdict::kClockBehind);
  EXPECT_EQ(behind.resume_at, 1050);
  EXPECT_EQ(plan_step(kSmall, kAlways, counter_at(5, 2), 1050, 1).position, counter_at(5, 2));
}

TEST(Step, GivesATickToThePermitInWhichItStarts) {
  const Permit permit{.worker = 1, .from = 1051, .until = 1071};
  const Step early = plan_step(kSmall, permit, 0, 1059, 1);
  EXPECT_EQ(early.verdict, Verdict::kBeforePermit);
  EXPECT_EQ(early.resume_at, 1060);
  EXPECT_EQ(plan_step(kSmall, permit, 0, 1060, 1).verdict, Verdict::kIssue);
  EXPECT_EQ(plan_step(kSmall, permit, 0, 1079, 1).verdict, Verdict::kIssue);
  EXPECT_EQ(plan_step(kSmall, permit, 0, 1080, 1).verdict, Verdict::kAfterPermit);
}

TEST(Step, IssuesNothingWithoutAPermit) {
  EXPECT_EQ(plan_step(kSmall, Permit{}, 0, 1050, 1).verdict, Verdict::kAfterPermit);
}

TEST(Step, OnlyALayoutOfAllBitsGivesUpItsLastTick) {
  EXPECT_EQ(issuing_end(Layout{}), Layout{}.end() - 1);
  EXPECT_EQ(issuing_end(kSmall), kSmall.end());
}

RC_GTEST_PROP(Step, IssuesOnlyUnusedPositionsOfThePermittedPresentTick, ()) {
  const Layout layout = any_small_layout();
  const auto near = [&] { return layout.epoch + any_in(0, 6LL * layout.tick_ms); };
  const Permit permit{.worker = 0, .from = near(), .until = near()};
  const auto counter = static_cast<Counter>(any_in(0, 4LL * layout.ids_per_tick()));
  const UnixMs now = near();
  const std::int64_t wanted = any_in(1, 10);
  const auto tick_end = static_cast<Counter>(layout.tick_at(now) + 1) << layout.sequence_bits;

  const Step step = plan_step(layout, permit, counter, now, wanted);
  const bool possible = permit.covers(tick_start_at(layout, now)) && counter < tick_end;
  RC_ASSERT((step.verdict == Verdict::kIssue) == possible);
  if (possible) {
    RC_ASSERT(step.position == std::max(counter, tick_end - layout.ids_per_tick()));
    RC_ASSERT(step.count == std::min<std::int64_t>(wanted, tick_end - step.position));
  } else if (step.verdict != Verdict::kAfterPermit) {
    RC_ASSERT(step.resume_at > now);
    RC_ASSERT(plan_step(layout, permit, counter, step.resume_at, 1).verdict != step.verdict);
  }
}

TEST(ClockPolicy, WaitsForASmallStepBackAndRefusesALargerOne) {
  const ClockPolicy policy{.max_clock_wait = 100, .lead = 1000};
  const Step step{.verdict = Verdict::kClockBehind, .resume_at = 5000};
  EXPECT_TRUE(policy.waits_for(kSmall, step, 4900));
  EXPECT_FALSE(policy.waits_for(kSmall, step, 4899));
}

TEST(ClockPolicy, AllowsAFloorItsLeadAndATickMore) {
  const ClockPolicy policy{.max_clock_wait = 100, .lead = 1000};
  const Step step{.verdict = Verdict::kBeforePermit, .resume_at = 5000};
  EXPECT_TRUE(policy.waits_for(kSmall, step, 3890));
  EXPECT_FALSE(policy.waits_for(kSmall, step, 3889));
}

TEST(ClockPolicy, AlwaysWaitsForTheEndOfAFullTick) {
  const ClockPolicy policy{.max_clock_wait = 0, .lead = 0};
  EXPECT_TRUE(policy.waits_for(kSmall, {.verdict = Verdict::kTickFull, .resume_at = 5000}, 4990));
}

TEST(TickCache, AdmitsNothingAtFirst) { EXPECT_FALSE(TickCache{}.admits(0, 0, 0)); }

TEST(TickCache, EndsWithItsTickToTheNanosecond) {
  const TickCache cache(kSmall, 1, counter_at(5, 0), 0);
  EXPECT_FALSE(cache.admits(counter_at(5, 1), (1050 * kNsPerMs) - 1, 0));
  EXPECT_TRUE(cache.admits(counter_at(5, 1), 1050 * kNsPerMs, 0));
  EXPECT_TRUE(cache.admits(counter_at(5, 1), (1060 * kNsPerMs) - 1, 0));
  EXPECT_FALSE(cache.admits(counter_at(5, 1), 1060 * kNsPerMs, 0));
}

TEST(TickCache, StaysShutWhenTheClockComesBackAfterAChangeOfNumber) {
  const TickCache cache(kSmall, 1, counter_at(5, 0), 7);
  EXPECT_TRUE(cache.admits(counter_at(5, 1), 1050 * kNsPerMs, 7));
  EXPECT_FALSE(cache.admits(counter_at(5, 1), 1050 * kNsPerMs, 8));
}

RC_GTEST_PROP(TickCache, AgreesWithPlanStep, ()) {
  const Layout layout = any_small_layout();
  const auto worker = static_cast<Worker>(any_in(0, layout.workers() - 1));
  const Tick tick = any_in(2, 1000);
  const Permit one_tick{worker, layout.start_of(tick), layout.start_of(tick + 1)};
  const Step first = plan_step(layout, one_tick, 0, one_tick.from, 1);
  const TickCache cache(layout, worker, first.position, 0);

  const UnixNs now =
      any_in(layout.start_of(tick - 1) * kNsPerMs, layout.start_of(tick + 2) * kNsPerMs);
  for (Counter counter = first.position + 1; counter < first.position + 20; ++counter) {
    const Step step = plan_step(layout, one_tick, counter, floor_div(now, kNsPerMs), 1);
    RC_ASSERT(cache.admits(counter, now, 0) == (step.verdict == Verdict::kIssue));
    if (cache.admits(counter, now, 0)) {
      const auto sequence = static_cast<std::int32_t>(counter - first.position);
      RC_ASSERT(step.position == counter);
      RC_ASSERT(cache.id_at(counter) == layout.encode({tick, worker, sequence}));
      RC_ASSERT(cache.id_at(counter) - cache.id_at(counter - 1) == cache.stride());
    }
  }
}

}  // namespace
}  // namespace idgen
