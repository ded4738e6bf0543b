// Both sides of the registry's protocol.
#include "core/registry/rules.h"

#include <gtest/gtest.h>

#include <tuple>
#include <vector>

#include "core/registry/lease_client.h"

namespace idgen {
namespace {

using Rows = std::vector<RegistryRow>;

constexpr Millis kTtl = 10'000;
constexpr WorkerRange kRange{0, 4};
constexpr Era kFirstEra{.began = 1};
constexpr Era kAfterLoss{.began = 50'000, .claims_from = 63'000};
constexpr auto kNothing = std::tuple{kNoWorker, 0, 0};

std::tuple<Worker, UnixMs, UnixMs> parts(const std::optional<Permit>& found) {
  const Permit permit = found.value_or(Permit{});
  return {permit.worker, permit.from, permit.until};
}

RegistryRow others(Worker worker, UnixMs until) {
  return {{worker, 1000, until}, kFirstEra.began, false, false, false};
}

RegistryRow own(UnixMs until) { return {{2, 1000, until}, kFirstEra.began, true, false, false}; }

ClaimPlan claim(const Rows& rows, UnixMs now, WorkerRange range = kRange, Era era = kFirstEra) {
  return plan_claim(rows, range, era, now, kTtl);
}

UnixMs renewed_until(const RegistryRow& row, UnixMs replaces, UnixMs now, Era era = kFirstEra) {
  return plan_renewal(row, replaces, era, now, kTtl).value_or(Permit{}).until;
}

TEST(Claim, TakesTheLowestFreeNumberOfItsRange) {
  const Rows rows{others(0, 9000), others(2, 9000)};
  EXPECT_EQ(parts(claim(rows, 5000).grant), std::tuple(1, 5000, 15'000));
  EXPECT_EQ(claim(rows, 5000, {2, 2}).grant.worker, 3);
}

TEST(Claim, WaitsForTheMarginAfterALease) {
  EXPECT_EQ(claim({others(0, 9000)}, 9000 + kSafetyMargin - 1).grant.worker, 1);
  EXPECT_EQ(claim({others(0, 9000)}, 9000 + kSafetyMargin).grant.worker, 0);
}

TEST(Claim, SaysWhenTheNextNumberOfItsRangeFrees) {
  const ClaimPlan plan =
      claim({others(0, 1), others(1, 9000), others(2, 8000), others(3, 1)}, 5000, {1, 2});
  EXPECT_EQ(plan.outcome, ClaimOutcome::kNoneFree);
  EXPECT_EQ(plan.retry_at, 8000 + kSafetyMargin);
}

TEST(Claim, RepeatsItsAnswerUntilTheFirstRenewal) {
  RegistryRow row = own(9000);
  EXPECT_EQ(parts(claim({row}, 5000).grant), parts(row.grant));
  row.renewed = true;
  EXPECT_NE(claim({row}, 5000).grant.worker, row.grant.worker);
}

TEST(Claim, WaitsUntilLostGrantsHaveRunOut) {
  const ClaimPlan plan = claim({own(9000)}, 62'999, kRange, kAfterLoss);
  EXPECT_EQ(plan.outcome, ClaimOutcome::kRecovering);
  EXPECT_EQ(plan.retry_at, 63'000);
  EXPECT_EQ(claim({}, 63'000, kRange, kAfterLoss).outcome, ClaimOutcome::kGranted);
}

TEST(Claim, AdmitsAClockOnlyNearItsOwn) {
  for (const int side : {-1, 1}) {
    EXPECT_TRUE(clock_admitted(9000 + (side * kMaxClockOffset), 9000));
    EXPECT_FALSE(clock_admitted(9000 + (side * (kMaxClockOffset + 1)), 9000));
  }
}

TEST(Era, WaitsOnlyAfterALossAndKeepsAnEarlierWait) {
  EXPECT_EQ(next_era(kFirstEra, 50'000, true, kTtl).claims_from, 0);
  EXPECT_EQ(next_era(kFirstEra, 50'000, false, kTtl).claims_from, 50'000 + kTtl + kSafetyMargin);
  EXPECT_EQ(next_era(kAfterLoss, 51'000, true, kTtl).claims_from, kAfterLoss.claims_from);
}

TEST(Era, BeginsAfterTheLastWhateverTheClock) {
  EXPECT_GT(next_era(kAfterLoss, 100, true, kTtl).began, kAfterLoss.began);
}

TEST(Renewal, MovesTheEndOnAlsoWhenTheClockWentBack) {
  EXPECT_EQ(parts(plan_renewal(own(9000), 9000, kFirstEra, 5000, kTtl)),
            std::tuple(2, 1000, 15'000));
  EXPECT_GT(renewed_until(own(90'000), 90'000, 5000), 90'000);
}

TEST(Renewal, NeedsTheHolderAndTheStoredEnd) {
  EXPECT_EQ(renewed_until(others(2, 9000), 9000, 5000), 0);
  EXPECT_EQ(renewed_until(own(9000), 8999, 5000), 0);
  EXPECT_EQ(renewed_until(own(9000), 9001, 5000), 0);
}

TEST(Renewal, RepeatsItsAnswerToTheSameAttempt) {
  RegistryRow row = own(15'000);
  row.same_attempt = true;
  EXPECT_EQ(renewed_until(row, 9000, 7000), 15'000);
}

TEST(Renewal, MakesUpForOneThatAFailoverLost) {
  EXPECT_EQ(renewed_until(own(40'000), 58'000, 51'000, kAfterLoss), 61'000);
  EXPECT_EQ(renewed_until(own(40'000), 900'000, 51'000, kAfterLoss), 0);
}

TEST(Renewal, RevivesALapsedLeaseOnlyInItsOwnEra) {
  EXPECT_EQ(renewed_until(own(9000), 9000, 70'000), 80'000);
  EXPECT_EQ(renewed_until(own(9000), 9000, 70'000, kAfterLoss), 0);
}

TEST(Release, CutsTheGrantToWhatWasUsed) {
  EXPECT_EQ(parts(plan_release(own(9000), 9000, 4000)), std::tuple(2, 1000, 4000));
  EXPECT_EQ(parts(plan_release(own(9000), 9000, 0)), std::tuple(2, 1000, 1000));
  EXPECT_EQ(parts(plan_release(own(9000), 9000, 99'000)), std::tuple(2, 1000, 9000));
}

TEST(Release, NeedsTheHolderAndTheStoredEnd) {
  EXPECT_EQ(parts(plan_release(others(2, 9000), 9000, 4000)), kNothing);
  EXPECT_EQ(parts(plan_release(own(9000), 8000, 4000)), kNothing);
}

TEST(LeaseClient, RepeatsARequestUntilItIsAnswered) {
  LeaseClient holder;
  EXPECT_EQ(holder.next_request({1}).kind, Request::Kind::kClaim);
  EXPECT_EQ(holder.next_request({2}).token, Nonce{1});

  holder.accept({2, 1000, 9000});
  EXPECT_EQ(holder.next_request({3}).kind, Request::Kind::kRenew);
  EXPECT_EQ(holder.next_request({4}).attempt, Nonce{3});

  holder.accept({2, 1000, 12'000});
  const Request next = holder.next_request({5});
  EXPECT_EQ(next.token, Nonce{1});
  EXPECT_EQ(next.attempt, Nonce{5});
  EXPECT_EQ(next.held.until, 12'000);
}

struct HolderWithGrant : testing::Test {
  HolderWithGrant() {
    std::ignore = holder.next_request({1});
    holder.accept({2, 1000, 9000});
  }

  LeaseClient holder;
};

TEST_F(HolderWithGrant, HandsOutAWindowAtATime) {
  EXPECT_EQ(parts(holder.hand_out(500, 1000)), std::tuple(2, 1000, 2000));
  EXPECT_EQ(parts(holder.hand_out(5000, 1000)), std::tuple(2, 1000, 6000));
  EXPECT_EQ(parts(holder.hand_out(8999, 1000)), std::tuple(2, 1000, 9000));
  EXPECT_EQ(parts(holder.hand_out(9000, 1000)), kNothing);
}

TEST_F(HolderWithGrant, ReleasesOnlyWhatItNeverHandedOut) {
  EXPECT_TRUE(holder.hand_out(5000, 1000));
  EXPECT_TRUE(holder.hand_out(3000, 1000));
  const Request release = holder.surrender().value_or(Request{});
  EXPECT_EQ(release.kind, Request::Kind::kRelease);
  EXPECT_EQ(release.used_until, 6000);
  EXPECT_FALSE(holder.hand_out(5000, 1000));
  EXPECT_FALSE(holder.surrender());
}

TEST_F(HolderWithGrant, ClaimsUnderANewTokenAfterALoss) {
  holder.lose();
  EXPECT_FALSE(holder.hand_out(5000, 1000));
  EXPECT_EQ(holder.next_request({2}).token, Nonce{2});
}

TEST(LeaseClient, RenewsAtLeastThreeTimesWithinALease) {
  EXPECT_EQ(renewal_interval(5000), 1250);
  EXPECT_EQ(renewal_interval(60'000), 5000);
}

}  // namespace
}  // namespace idgen
