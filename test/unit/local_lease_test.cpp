#include "core/generator/local_lease.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <vector>

namespace idgen {
namespace {

using Rows = std::vector<LocalRow>;

constexpr UnixMs kNow = 5000;
constexpr Place kHere = 7;
constexpr ClaimRequest kRequest{{.hash = 2, .timeline = 1, .place = kHere}, {0, 4}, false};

LocalRow own(Worker worker, UnixMs from, Place place = kHere) {
  return {worker, LeaseSource::kLocal, true, place, from, 0};
}
LocalRow other(Worker worker, UnixMs from = 1) {
  return {worker, LeaseSource::kLocal, false, kHere, from, 0};
}
LocalRow quarantine(Worker worker, UnixMs until) {
  return {worker, LeaseSource::kRetired, false, kHere, 1, until};
}

LocalLease choose(Rows rows, const ClaimRequest& request = kRequest) {
  std::sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.worker < b.worker; });
  return choose_local_lease(rows, request, kNow);
}

// Requests of one database of the default layout.
ClaimRequest on_timeline(std::uint32_t timeline, std::uint64_t hash, Place place = kHere,
                         Place birthplace = kNoPlace) {
  return {{hash, timeline, place, birthplace}, {0, 1024}, false};
}

void expect_lease(const LocalLease& lease, Choice choice, Worker worker, UnixMs not_before) {
  EXPECT_EQ(lease.choice, choice);
  EXPECT_EQ(lease.worker, worker);
  EXPECT_EQ(lease.not_before, not_before);
}

// As in 0.1.0, whose servers may run beside this one's.
RC_GTEST_PROP(LocalLease, BeginsTheStripesAtTheHash, (std::uint64_t hash, std::uint8_t turn)) {
  const LocalLease lease = choose({}, on_timeline(turn + 1, hash));
  RC_ASSERT(lease.choice == Choice::kNew && lease.not_before == 0);
  RC_ASSERT((lease.worker - hash) % 32 == turn % 32U);
}

TEST(LocalLease, KeepsTheHoldersNewestClaim) {
  const LocalLease lease = choose({own(0, 10), own(1, 30), own(3, 20), other(2, 40)});
  expect_lease(lease, Choice::kKept, 1, 0);
  EXPECT_EQ(lease.claimed_at, 30);
}

TEST(LocalLease, LetsAQuarantineEndOnlyTheClaimsBeforeIt) {
  EXPECT_NE(choose({own(1, 99), quarantine(1, 100)}).worker, 1);
  expect_lease(choose({own(1, 100), quarantine(1, 100)}), Choice::kKept, 1, 100);
}

TEST(LocalLease, TakesAConfiguredNumberOverButHonoursItsQuarantine) {
  const ClaimRequest configured{{0, 1, kHere}, {3, 1}, true};
  expect_lease(choose({own(0, 1), other(3), quarantine(3, 9000), quarantine(3, 7000)}, configured),
               Choice::kNew, 3, 9000);
}

TEST(LocalLease, KeepsTheNumberInUseOnlyIfItHasNoRow) {
  ClaimRequest request = kRequest;
  request.in_use = 1;
  expect_lease(choose({}, request), Choice::kNew, 1, 0);
  EXPECT_NE(choose({quarantine(1, 9000)}, request).worker, 1);
}

TEST(LocalLease, ReusesByPlaceOneOfTheOlderNumbersThatAreOutOfQuarantine) {
  const Rows rows{other(0, 5),  other(0, 50),      other(1, 40),
                  other(2, 30), quarantine(2, 35), quarantine(3, kNow + 1)};
  std::set<Worker> chosen;
  for (Place place = 1; place < 20; ++place) {
    const LocalLease lease = choose(rows, {{2, 1, place}, {0, 4}, false});
    expect_lease(lease, Choice::kReused, lease.worker, lease.worker == 2 ? 35 : 0);
    chosen.insert(lease.worker);
  }
  EXPECT_EQ(chosen, (std::set{1, 2}));
}

TEST(LocalLease, SaysWhenTheFirstQuarantineEnds) {
  expect_lease(
      choose({quarantine(0, 9000), quarantine(1, 7000), quarantine(2, 8000), quarantine(3, 9500)}),
      Choice::kNoneFree, kNoWorker, 7000);
}

TEST(LocalLease, UsesEveryNumberBeforeReusingOne) {
  Rows rows;
  std::set<Worker> used;
  for (std::uint32_t timeline = 1; timeline <= 128; ++timeline) {
    const LocalLease lease = choose(rows, {{77, timeline, kHere}, {128, 128}, false});
    ASSERT_EQ(lease.choice, Choice::kNew);
    used.insert(lease.worker);
    rows.push_back(other(lease.worker));
  }
  EXPECT_EQ(used.size(), 128);
  EXPECT_EQ(*used.begin(), 128);
  EXPECT_EQ(*used.rbegin(), 255);
}

TEST(LocalLease, CopesWithTheNarrowestAndWidestRanges) {
  expect_lease(choose({}, {{9, 7, kHere}, {0, 1}, false}), Choice::kNew, 0, 0);
  EXPECT_EQ(choose({}, {{0, 1024, kHere}, {0, 1 << kMaxWorkerBits}, false}).worker % 1024, 1023);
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
    RC_ASSERT(chosen.insert(choose(seen, on_timeline(timeline, hash, timeline)).worker).second);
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
  const Worker worker = choose(rows, {{hash, timeline, kHere}, range, false}).worker;
  RC_ASSERT(range.contains(worker));
  RC_ASSERT(std::count(taken.begin(), taken.end(), worker) == 0);
  RC_ASSERT(choose(rows, {{hash, timeline + 1, kHere + 1}, range, false}).worker != worker);
}

TEST(LocalLease, CarriesOverAClaimWithoutAPlaceUnlessItIsACopy) {
  const LocalRow old = own(1, 10, kNoPlace);
  expect_lease(choose({old}), Choice::kCarriedOver, 1, 0);
  expect_lease(choose({old, own(1, 20)}), Choice::kKept, 1, 0);
  EXPECT_NE(choose({old, own(1, 20, kHere + 1)}).worker, 1);
  EXPECT_NE(choose({old}, {{2, 1, kHere, kHere + 1}, {0, 4}, false}).worker, 1);
}

TEST(LocalLease, SaysWhenAConfiguredNumberIsAnotherServers) {
  const ClaimRequest configured{{0, 1, kHere}, {3, 1}, true};
  EXPECT_EQ(choose({own(3, 1, kHere + 1)}, configured).choice, Choice::kReused);
  EXPECT_EQ(choose({other(3)}, configured).choice, Choice::kNew);
}

RC_GTEST_PROP(LocalLease, GivesACopyNeitherItsOriginsNumberNorThatOfTheNextPromotion,
              (std::uint64_t hash)) {
  const Worker origin = choose({}, on_timeline(1, hash, kHere, kHere)).worker;
  const auto place = *rc::gen::inRange<Place>(kHere + 1, 1'000'000);
  for (const Rows& seen : {Rows{}, Rows{own(origin, 1)}}) {
    const Worker copy = choose(seen, on_timeline(1, hash, place, kHere)).worker;
    RC_ASSERT(copy != origin);
    RC_ASSERT((copy - hash) % 32 != 1U);
  }
}

// The share of pairs of places that get the same number.
double collisions(const Rows& seen, std::uint32_t timeline, Place birthplace) {
  constexpr int kPlaces = 2000;
  std::mt19937_64 random(1);
  std::array<int, 1024> holders{};
  int pairs = 0;
  for (int i = 0; i < kPlaces; ++i) {
    pairs += holders[choose(seen, on_timeline(timeline, 99, random() >> 24, birthplace)).worker]++;
  }
  return pairs / (kPlaces * (kPlaces - 1) / 2.0);
}

TEST(LocalLease, SpreadsCopiesOverAllNumbersAndPromotionsOverAStripe) {
  EXPECT_LT(collisions({own(3, 1)}, 1, kNoPlace), 1.0 / 900);
  EXPECT_LT(collisions({}, 1, kHere), 1.0 / 900);
  EXPECT_LT(collisions({other(3)}, 2, kNoPlace), 1.0 / 31.5);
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
