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
constexpr ClaimRequest kRequest{{0, 4}, false, 2};

LocalRow own(Worker worker, UnixMs from) {
  return {worker, LeaseSource::kLocal, true, false, from, 0};
}
LocalRow other(Worker worker, UnixMs from = 1, bool other_host = false) {
  return {worker, LeaseSource::kLocal, false, other_host, from, 0};
}
LocalRow quarantine(Worker worker, UnixMs until) {
  return {worker, LeaseSource::kRetired, false, false, 1, until};
}
LocalRow grant(Worker worker, UnixMs until) {
  return {worker, LeaseSource::kRegistry, false, false, 1, until};
}

LocalLease choose(Rows rows, const ClaimRequest& request = kRequest) {
  std::sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.worker < b.worker; });
  return choose_local_lease(rows, request, kNow);
}

// All that a draw can give.
std::set<Worker> possible(const Rows& rows, WorkerRange range) {
  std::set<Worker> chosen;
  for (int random = 0; random < range.count; ++random) {
    chosen.insert(choose(rows, {range, false, static_cast<std::uint64_t>(random)}).worker);
  }
  return chosen;
}

void expect_lease(const LocalLease& lease, Choice choice, Worker worker, UnixMs not_before) {
  EXPECT_EQ(lease.choice, choice);
  EXPECT_EQ(lease.worker, worker);
  EXPECT_EQ(lease.not_before, not_before);
}

TEST(LocalLease, KeepsTheHoldersNewestClaim) {
  const LocalLease lease = choose({own(0, 10), own(1, 30), own(3, 20), other(2, 25)});
  expect_lease(lease, Choice::kKept, 1, 0);
  EXPECT_EQ(lease.claimed_at, 30);
}

TEST(LocalLease, ClaimsItsNumberAgainAfterALaterClaim) {
  expect_lease(choose({own(1, 30), other(2, 40)}), Choice::kNew, 1, 0);
  expect_lease(choose({own(1, 30), other(2, kNow + 1)}), Choice::kKept, 1, 0);
}

TEST(LocalLease, LetsAQuarantineEndOnlyTheClaimsBeforeIt) {
  EXPECT_NE(choose({own(1, 99), quarantine(1, 100)}).worker, 1);
  expect_lease(choose({own(1, 100), quarantine(1, 100)}), Choice::kKept, 1, 100);
}

TEST(LocalLease, TakesAConfiguredNumberOverButHonoursItsQuarantine) {
  const ClaimRequest configured{{3, 1}, true, 0};
  expect_lease(choose({own(0, 1), other(3), quarantine(3, 9000), quarantine(3, 7000)}, configured),
               Choice::kNew, 3, 9000);
}

TEST(LocalLease, KeepsTheNumberInUseOnlyIfItHasNoRow) {
  ClaimRequest request = kRequest;
  request.in_use = 1;
  expect_lease(choose({}, request), Choice::kNew, 1, 0);
  EXPECT_NE(choose({quarantine(1, 9000)}, request).worker, 1);
}

TEST(LocalLease, ReusesOneOfTheOlderNumbersThatAreOutOfQuarantine) {
  const Rows rows{other(0, 5),  other(0, 50),      other(1, 40),
                  other(2, 30), quarantine(2, 35), quarantine(3, kNow + 1)};
  std::set<Worker> chosen;
  for (std::uint64_t random = 1; random < 20; ++random) {
    const LocalLease lease = choose(rows, {{0, 4}, false, random});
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
  for (std::uint64_t turn = 1; turn <= 128; ++turn) {
    const LocalLease lease = choose(rows, {{128, 128}, false, turn * 77});
    ASSERT_EQ(lease.choice, Choice::kNew);
    used.insert(lease.worker);
    rows.push_back(other(lease.worker));
  }
  EXPECT_EQ(used.size(), 128);
  EXPECT_EQ(*used.begin(), 128);
  EXPECT_EQ(*used.rbegin(), 255);
}

TEST(LocalLease, CopesWithTheNarrowestAndWidestRanges) {
  expect_lease(choose({}, {{0, 1}, false, 9}), Choice::kNew, 0, 0);
  EXPECT_EQ(choose({}, {{0, 1 << kMaxWorkerBits}, false, UINT64_MAX}).worker,
            (1 << kMaxWorkerBits) - 1);
}

RC_GTEST_PROP(LocalLease, DrawsFromExactlyTheNumbersWithoutARow, ()) {
  Rows rows;
  std::set<Worker> free;
  for (Worker worker = 16; worker < 32; ++worker) {
    free.insert(worker);
  }
  for (const Worker worker : *rc::gen::container<std::vector<Worker>>(rc::gen::inRange(0, 24))) {
    rows.push_back(other(worker));
    free.erase(worker);
  }
  RC_ASSERT(possible(rows, {16, 16}) == free);
}

TEST(LocalLease, NeverReusesTheNewestNumberWhileThereIsAnother) {
  EXPECT_EQ(possible({other(0, 20), other(1, 10)}, {0, 2}), std::set{1});
  EXPECT_EQ(possible({other(0, 20), quarantine(1, 9000)}, {0, 2}), std::set{0});
}

TEST(LocalLease, DrawsWellAboveItsGrantsAndPassesOverLiveOnes) {
  EXPECT_EQ(possible({grant(0, 9000), grant(1, 10)}, {0, 8}), (std::set{5, 6, 7}));
  EXPECT_EQ(possible({grant(0, 10), grant(1, 9000)}, {0, 2}), std::set{0});
}

TEST(LocalLease, SaysWhenAConfiguredNumberWasLastClaimedOnAnotherHost) {
  const ClaimRequest configured{{3, 1}, true, 0};
  EXPECT_EQ(choose({other(3, 1, true)}, configured).choice, Choice::kReused);
  EXPECT_EQ(choose({other(3)}, configured).choice, Choice::kNew);
  EXPECT_EQ(choose({other(3, 1, true), other(3, 2)}, configured).choice, Choice::kNew);
}

TEST(LocalLease, LetsCopiesMeetOnlyAsOftenAsUnrelatedServers) {
  constexpr int kCopies = 2000;
  std::mt19937_64 random(1);
  std::array<int, 1024> holders{};
  int pairs = 0;
  for (int i = 0; i < kCopies; ++i) {
    pairs += holders[choose({other(3)}, {{0, 1024}, false, random()}).worker]++;
  }
  EXPECT_LT(pairs / (kCopies * (kCopies - 1) / 2.0), 1.0 / 950);
  EXPECT_EQ(holders[3], 0);
}

TEST(LiveClaims, AreThoseThatNoClaimHadSupersededByThen) {
  const Rows rows{other(0, 10), other(1, 20), other(2, 30),
                  own(3, 5),    other(4, 25), quarantine(4, 26)};
  std::set<Worker> live;
  for (const LocalRow& row : rows) {
    if (LiveClaims(rows, 29).includes(row)) {
      live.insert(row.worker);
    }
  }
  EXPECT_EQ(live, (std::set{1, 2, 3}));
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
