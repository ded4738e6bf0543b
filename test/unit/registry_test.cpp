// The registry's side of the protocol.
#include "core/registry/rules.h"

#include <gtest/gtest.h>

#include <vector>

namespace idgen {
namespace {

using Grants = std::vector<Grant>;
using Outcome = ClaimPlan::Outcome;

constexpr Millis kTtl = 10'000;
constexpr WorkerRange kRange{0, 4};
constexpr Era kFirstEra{.began = 1};
constexpr Era kAfterLoss{.began = 50'000, .claims_from = 63'000};
constexpr Nonce kToken{1};
constexpr Nonce kAttempt{2};

Grant others(Worker worker, UnixMs until) {
  return {{worker, 1000, until}, 1000, kFirstEra.began, Nonce{9}};
}

Grant own(UnixMs until) { return {{2, 1000, until}, 1000, kFirstEra.began, kToken}; }

ClaimPlan claim(const Grants& grants, UnixMs now, WorkerRange range = kRange, Era era = kFirstEra) {
  return plan_claim(grants, {}, kToken, range, era, now, kTtl);
}

// These two return an empty lease for a refusal.
Lease renew(const Grant& stored, UnixMs replaces, UnixMs now, Era era = kFirstEra) {
  return plan_renewal(stored, {}, kToken, replaces, kAttempt, era, now, kTtl)
      .value_or(Grant{})
      .lease;
}

Lease release(const Grant& stored, UnixMs replaces, UnixMs used_until) {
  return plan_release(stored, kToken, replaces, used_until, 5000).value_or(Grant{}).lease;
}

TEST(Claim, TakesTheLowestFreeNumberOfItsRange) {
  const Grants grants{others(0, 9000), others(2, 9000)};
  EXPECT_EQ(claim(grants, 5000).grant.lease, (Lease{1, 5000, 15'000}));
  EXPECT_EQ(claim(grants, 5000, {2, 2}).grant.lease.worker, 3);
}

TEST(Claim, PassesOverTheNumbersOfItsOwnDatabase) {
  const std::vector<LocalRow> rows{{0, LeaseSource::kLocal, false, false, 1000, 0},
                                   {1, LeaseSource::kLocal, true, false, 4000, 0},
                                   {2, LeaseSource::kRetired, true, false, 1, 9000}};
  const auto lowest_at = [&](UnixMs now) {
    return plan_claim({}, rows, kToken, kRange, kFirstEra, now, kTtl).grant.lease.worker;
  };
  EXPECT_EQ(lowest_at(4000 + kSafetyMargin - 1), 3);
  EXPECT_EQ(lowest_at(4000 + kSafetyMargin), 0);
}

TEST(Claim, WaitsForTheMarginAfterALease) {
  EXPECT_EQ(claim({others(0, 9000)}, 9000 + kSafetyMargin - 1).grant.lease.worker, 1);
  EXPECT_EQ(claim({others(0, 9000)}, 9000 + kSafetyMargin).grant.lease.worker, 0);
}

TEST(Claim, SaysWhenTheNextNumberOfItsRangeFrees) {
  const ClaimPlan plan =
      claim({others(0, 1), others(1, 9000), others(2, 8000), others(3, 1)}, 5000, {1, 2});
  EXPECT_EQ(plan.outcome, Outcome::kNoneFree);
  EXPECT_EQ(plan.retry_at, 8000 + kSafetyMargin);
}

TEST(Claim, RepeatsItsAnswerUntilTheFirstRenewal) {
  Grant grant = own(9000);
  EXPECT_EQ(claim({grant}, 5000).grant.lease, grant.lease);
  grant.attempt = kAttempt;
  EXPECT_NE(claim({grant}, 5000).grant.lease.worker, grant.lease.worker);
}

TEST(Claim, WaitsUntilLostGrantsHaveRunOut) {
  const ClaimPlan plan = claim({own(9000)}, 62'999, kRange, kAfterLoss);
  EXPECT_EQ(plan.outcome, Outcome::kRecovering);
  EXPECT_EQ(plan.retry_at, 63'000);
  EXPECT_EQ(claim({}, 63'000, kRange, kAfterLoss).outcome, Outcome::kGranted);
}

TEST(Claim, AdmitsAClockOnlyNearItsOwn) {
  for (const int side : {-1, 1}) {
    EXPECT_TRUE(clock_admitted(9000 + (side * kMaxClockOffset), 9000));
    EXPECT_FALSE(clock_admitted(9000 + (side * (kMaxClockOffset + 1)), 9000));
  }
}

TEST(Renewal, MovesTheEndOnAlsoWhenTheClockWentBack) {
  EXPECT_EQ(renew(own(9000), 9000, 5000), (Lease{2, 1000, 15'000}));
  EXPECT_GT(renew(own(90'000), 90'000, 5000).until, 90'000);
}

TEST(Renewal, NeedsTheHolderAndTheStoredEnd) {
  EXPECT_EQ(renew(others(2, 9000), 9000, 5000), Lease{});
  EXPECT_EQ(renew(own(9000), 8999, 5000), Lease{});
  EXPECT_EQ(renew(own(9000), 9001, 5000), Lease{});
}

TEST(Renewal, RepeatsItsAnswerToTheSameAttempt) {
  Grant grant = own(15'000);
  grant.attempt = kAttempt;
  EXPECT_EQ(renew(grant, 9000, 7000).until, 15'000);
}

TEST(Renewal, MakesUpForOneThatAFailoverLost) {
  EXPECT_EQ(renew(own(40'000), 58'000, 51'000, kAfterLoss).until, 61'000);
  EXPECT_EQ(renew(own(40'000), 900'000, 51'000, kAfterLoss), Lease{});
}

TEST(Renewal, RevivesALapsedLeaseOnlyInItsOwnEra) {
  EXPECT_EQ(renew(own(9000), 9000, 70'000).until, 80'000);
  EXPECT_EQ(renew(own(9000), 9000, 70'000, kAfterLoss), Lease{});
}

TEST(Release, CutsTheLeaseToWhatWasUsed) {
  EXPECT_EQ(release(own(9000), 9000, 4000), (Lease{2, 1000, 4000}));
  EXPECT_EQ(release(own(9000), 9000, 0), (Lease{2, 1000, 1000}));
  EXPECT_EQ(release(own(9000), 9000, 99'000), (Lease{2, 1000, 9000}));
}

TEST(Release, NeedsTheHolderAndTheStoredEnd) {
  EXPECT_EQ(release(others(2, 9000), 9000, 4000), Lease{});
  EXPECT_EQ(release(own(9000), 8000, 4000), Lease{});
}

TEST(Release, LeavesNothingToRenew) {
  const Grant released = plan_release(own(9000), kToken, 9000, 9000, 5000).value_or(own(9000));
  EXPECT_EQ(renew(released, 9000, 5000), Lease{});
}

// A registry in use at place A, whose next request comes at 50,000.
struct Eras : testing::Test {
  static constexpr RegistryCopy kAtA{7, 5, 1, 'A'};
  static constexpr RegistryCopy kAtB{7, 5, 1, 'B'};
  static constexpr RegistryCopy kPromoted{7, 5, 2, 'B'};
  static constexpr Millis kWait = kTtl + kSafetyMargin;

  Era era_at(const RegistryCopy& here) {
    facts.eras = eras;
    facts.grants = grants;
    facts.here = here;
    EXPECT_FALSE(current_era(eras, here));
    return plan_era(facts);
  }

  std::vector<EraRow> eras{{kAtA, kFirstEra}};
  Grants grants{own(9000)};
  EraFacts facts{{}, {}, {}, 40'000, 50'000, false, false, kTtl};
};

TEST_F(Eras, ANewRegistryGrantsAtOnce) {
  eras.clear();
  grants.clear();
  EXPECT_EQ(era_at(kAtA).claims_from, 0);
  facts.timeline_began = 20'000;
  EXPECT_LT(era_at(kPromoted).claims_from, facts.now);
}

TEST_F(Eras, APromotionWaitsUnlessItIsSynchronous) {
  facts.promoted_since_start = true;
  EXPECT_EQ(era_at(kPromoted).claims_from, 40'000 + kWait);
  facts.synchronous = true;
  EXPECT_EQ(era_at(kPromoted).claims_from, 0);
}

TEST_F(Eras, AnEarlierWaitIsKept) {
  eras = {{kAtA, kAfterLoss}};
  facts.promoted_since_start = facts.synchronous = true;
  EXPECT_EQ(era_at(kPromoted).claims_from, kAfterLoss.claims_from);
}

TEST_F(Eras, EachBeginsAfterTheLastWhateverTheClock) {
  eras = {{kAtA, {.began = 900'000}}};
  EXPECT_GT(era_at(kAtB).began, 900'000);
}

TEST_F(Eras, APromotionThatWasTimedWronglyCountsFromNow) {
  facts.promoted_since_start = true;
  for (const UnixMs time : {999, 50'001}) {
    facts.timeline_began = time;
    EXPECT_EQ(era_at(kPromoted).began, facts.now);
  }
}

TEST_F(Eras, TheWaitCoversTheLongestLease) {
  grants = {own(1000 + 3 * kTtl)};
  EXPECT_EQ(era_at(kAtB).claims_from, facts.now + 3 * kTtl + kSafetyMargin);
}

TEST_F(Eras, AnythingButAPromotionWaitsEvenIfSynchronous) {
  facts.synchronous = true;
  for (const RegistryCopy& here : {kAtB, kPromoted, {7, 6, 1, 'A'}, {8, 5, 1, 'A'}}) {
    EXPECT_EQ(era_at(here).claims_from, facts.now + kWait);
  }
  grants.clear();
  EXPECT_EQ(era_at(kAtB).claims_from, facts.now + kWait) << "its first grant may have been lost";
  eras.clear();
  grants = {own(9000)};
  EXPECT_EQ(era_at(kAtA).claims_from, facts.now + kWait) << "a dump has grants and no era";
}

TEST_F(Eras, AFailoverBackIsAFailoverToo) {
  EXPECT_TRUE(current_era(eras, kAtA));
  eras.push_back({kAtB, {.began = 20'000, .claims_from = 33'000}});
  EXPECT_EQ(era_at(kAtA).claims_from, facts.now + kWait);
}

}  // namespace
}  // namespace idgen
