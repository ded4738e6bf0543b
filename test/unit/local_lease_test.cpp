#include "core/generator/local_lease.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <set>
#include <vector>

namespace idgen {
namespace {

using Rows = std::vector<LocalRow>;

constexpr UnixMs kNow = 5000;
constexpr ClaimRequest kClaimant{.hash = 2, .timeline = 1, .range = {0, 4}, .configured = false};

LocalRow own(Worker worker, UnixMs from) { return {worker, true, from, 0}; }
LocalRow other(Worker worker, UnixMs from = 1) { return {worker, false, from, 0}; }
LocalRow bar(Worker worker, UnixMs until) { return {worker, false, 1, until}; }

LocalLease choose(Rows rows, const ClaimRequest& claimant = kClaimant) {
  std::sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.worker < b.worker; });
  return choose_local_lease(rows, claimant, kNow);
}

// Claimants of one database of the default layout.
ClaimRequest on_timeline(std::uint32_t timeline, std::uint64_t hash) {
  return {.hash = hash, .timeline = timeline, .range = {0, 1024}, .configured = false};
}

void expect_lease(const LocalLease& lease, Choice choice, Worker worker, UnixMs not_before) {
  EXPECT_EQ(lease.choice, choice);
  EXPECT_EQ(lease.worker, worker);
  EXPECT_EQ(lease.not_before, not_before);
}

TEST(LocalLease, BeginsAtTheHash) { expect_lease(choose({}), Choice::kNew, 2, 0); }

TEST(LocalLease, KeepsTheHoldersNewestClaim) {
  const LocalLease lease = choose({own(0, 10), own(1, 30), own(3, 20), other(2, 40)});
  expect_lease(lease, Choice::kKept, 1, 0);
  EXPECT_EQ(lease.claimed_at, 30);
}

TEST(LocalLease, LetsABarEndOnlyTheClaimsBeforeIt) {
  EXPECT_NE(choose({own(1, 99), bar(1, 100)}).worker, 1);
  expect_lease(choose({own(1, 100), bar(1, 100)}), Choice::kKept, 1, 100);
}

TEST(LocalLease, TakesAConfiguredNumberOverButHonoursItsBar) {
  const ClaimRequest configured{.hash = 0, .timeline = 1, .range = {3, 1}, .configured = true};
  expect_lease(choose({own(0, 1), other(3), bar(3, 9000), bar(3, 7000)}, configured), Choice::kNew,
               3, 9000);
}

TEST(LocalLease, KeepsTheNumberInUseOnlyIfItHasNoRow) {
  ClaimRequest claimant = kClaimant;
  claimant.in_use = 1;
  expect_lease(choose({}, claimant), Choice::kNew, 1, 0);
  EXPECT_NE(choose({bar(1, 9000)}, claimant).worker, 1);
}

TEST(LocalLease, ReusesTheOldestNumberThatIsNotBarred) {
  expect_lease(
      choose({other(0, 5), other(0, 50), other(1, 40), other(2, 30), bar(2, 35), bar(3, kNow + 1)}),
      Choice::kReused, 2, 35);
}

TEST(LocalLease, SaysWhenTheFirstBarEnds) {
  expect_lease(choose({bar(0, 9000), bar(1, 7000), bar(2, 8000), bar(3, 9500)}), Choice::kNoneFree,
               kNoWorker, 7000);
}

TEST(LocalLease, UsesEveryNumberBeforeReusingOne) {
  Rows rows;
  std::set<Worker> used;
  for (std::uint32_t timeline = 1; timeline <= 128; ++timeline) {
    const LocalLease lease = choose(rows, {77, timeline, {128, 128}, false});
    ASSERT_EQ(lease.choice, Choice::kNew);
    used.insert(lease.worker);
    rows.push_back(other(lease.worker));
  }
  EXPECT_EQ(used.size(), 128);
  EXPECT_EQ(*used.begin(), 128);
  EXPECT_EQ(*used.rbegin(), 255);
}

TEST(LocalLease, CopesWithTheNarrowestAndWidestRanges) {
  expect_lease(choose({}, {9, 7, {0, 1}, false}), Choice::kNew, 0, 0);
  expect_lease(choose({}, {0, 1024, {0, 1 << kMaxWorkerBits}, false}), Choice::kNew, 1023, 0);
}

RC_GTEST_PROP(LocalLease, SeparatesNearTimelinesWhateverRowsEachHasSeen, (std::uint64_t hash)) {
  const auto first = *rc::gen::inRange<std::uint32_t>(1, 200);
  std::set<Worker> chosen;
  for (std::uint32_t timeline = first; timeline < first + 32; ++timeline) {
    // Fewer than 32 rows, and where they matter: on numbers that timelines would choose.
    Rows seen;
    for (int count = *rc::gen::inRange(0, 32); count > 0; --count) {
      const auto owner = *rc::gen::element(first, timeline, timeline + 1);
      seen.push_back(other(choose(seen, on_timeline(owner, hash)).worker));
    }
    RC_ASSERT(chosen.insert(choose(seen, on_timeline(timeline, hash)).worker).second);
  }
}

RC_GTEST_PROP(LocalLease, GivesAFreeNumberThatTheNextTimelineDoesNotGet, (std::uint64_t hash)) {
  Rows rows;
  const auto taken = *rc::gen::container<std::vector<Worker>>(rc::gen::inRange(0, 24));
  for (const Worker worker : taken) {
    rows.push_back(other(worker));
  }
  const auto timeline = *rc::gen::inRange<std::uint32_t>(1, 100);
  const WorkerRange range{16, 16};
  const Worker worker = choose(rows, {hash, timeline, range, false}).worker;
  RC_ASSERT(range.contains(worker));
  RC_ASSERT(std::count(taken.begin(), taken.end(), worker) == 0);
  RC_ASSERT(choose(rows, {hash, timeline + 1, range, false}).worker != worker);
}

TEST(WorkerConstraint, NarrowsTheRangeToADatacenterOrANumber) {
  const Layout layout{.datacenter_bits = 5};
  const auto range = [&](const WorkerConstraint& constraint) {
    const WorkerRange found = constraint.range_in(layout).value_or(WorkerRange{-1, 0});
    return std::pair{found.first, found.count};
  };
  EXPECT_EQ(range({}), std::pair(0, 1024));
  EXPECT_EQ(range({31, {}}), std::pair(992, 32));
  EXPECT_EQ(range({1, 63}), std::pair(63, 1));
  EXPECT_TRUE((WorkerConstraint{1, {}}.allows(layout, 32)));
  EXPECT_FALSE((WorkerConstraint{1, {}}.allows(layout, 64)));
}

TEST(WorkerConstraint, HasNoRangeOutsideTheLayout) {
  const Layout layout{.datacenter_bits = 5};
  for (const WorkerConstraint& constraint :
       {WorkerConstraint{32, {}}, WorkerConstraint{-1, {}}, WorkerConstraint{1, 64},
        WorkerConstraint{{}, 1024}, WorkerConstraint{{}, -1}}) {
    EXPECT_FALSE(constraint.range_in(layout));
  }
  EXPECT_FALSE((WorkerConstraint{0, {}}.range_in(Layout{})));
}

}  // namespace
}  // namespace idgen
