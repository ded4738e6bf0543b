// The holder's side of the registry's protocol.
#include "core/registry/keeper.h"

#include <gtest/gtest.h>

namespace idgen {
namespace {

using Event = Keeper::Event;
using Kind = LeaseRequest::Kind;
using State = Keeper::State;

constexpr Layout kLayout{};
constexpr Layout kOtherLayout{.tick_ms = 10};
constexpr Layout kThirdLayout{.tick_ms = 100};
constexpr Lease kLease{2, 1000, 9000};

struct NewKeeper : testing::Test {
  std::optional<LeaseRequest> poll() { return keeper.poll(constraint, ttl, now, {++random}); }

  // Lets time pass until the next request is due.
  LeaseRequest next_request() {
    pass(std::max<Millis>(keeper.due_at() - now.monotonic, 0));
    return poll().value();
  }

  void pass(Millis time) { now = {now.wall + time, now.monotonic + time}; }
  Event refuse(ErrorCode code) { return keeper.on_reply(Error{code, ""}, now); }
  std::optional<Lease> take(UnixMs time, const Layout& layout = kLayout) {
    return keeper.take(layout, constraint, time, 1000);
  }
  std::optional<ErrorCode> failure(const Layout& layout = kLayout) {
    return keeper.failure_for(layout, constraint, now.wall);
  }

  Keeper keeper;
  WorkerConstraint constraint;
  Millis ttl = 8000;
  Keeper::Clocks now{1000, 1};
  std::uint8_t random = 0;
};

struct KeeperWithLease : NewKeeper {
  KeeperWithLease() {
    take(1000);
    token = next_request().token;
    keeper.on_reply(kLease, now);
  }

  Nonce token;
};

TEST_F(NewKeeper, ClaimsNothingUntilACallAsks) {
  EXPECT_FALSE(poll());
  EXPECT_FALSE(take(1000, kOtherLayout));
  const LeaseRequest request = next_request();
  EXPECT_EQ(request.kind, Kind::kClaim);
  EXPECT_EQ(request.layout, kOtherLayout);
}

TEST_F(NewKeeper, RepeatsAClaimWithPausesThatGrowToASecond) {
  take(1000);
  const Nonce token = next_request().token;
  for (const Millis pause : {200, 400, 800, 1000, 1000}) {
    EXPECT_EQ(refuse(ErrorCode::kNoLease), Event::kFailed);
    EXPECT_FALSE(poll());
    EXPECT_EQ(keeper.due_at() - now.monotonic, pause);
    EXPECT_EQ(next_request().token, token);
  }
  EXPECT_EQ(keeper.on_reply(kLease, now), Event::kRestored);
}

TEST_F(NewKeeper, HasCallsWaitOnlyAtTheStartOfAFailureThatMayPass) {
  take(1000);
  next_request();
  refuse(ErrorCode::kNoFreeWorker);
  EXPECT_EQ(failure(), ErrorCode::kNoFreeWorker);
  EXPECT_TRUE(keeper.worth_waiting(ErrorCode::kNoFreeWorker, now.monotonic));
  EXPECT_FALSE(keeper.worth_waiting(ErrorCode::kClockOffset, now.monotonic));
  pass(kLeaseWait);
  next_request();
  refuse(ErrorCode::kNoFreeWorker);
  EXPECT_FALSE(keeper.worth_waiting(ErrorCode::kNoFreeWorker, now.monotonic));
  constraint.worker_id = 3;
  EXPECT_FALSE(failure()) << "that was under other settings";
}

TEST_F(NewKeeper, ClaimsForTheRegistrysLayoutWhoeverElseCalls) {
  take(1000, kOtherLayout);
  next_request();
  keeper.on_reply(Error{ErrorCode::kLayoutMismatch, ""}, now, kLayout);
  EXPECT_EQ(failure(kThirdLayout), ErrorCode::kLayoutMismatch);
  EXPECT_FALSE(failure());
  for (const Layout& layout : {kLayout, kThirdLayout, kOtherLayout}) {
    take(1000, layout);
  }
  EXPECT_EQ(next_request().layout, kLayout);
}

TEST_F(NewKeeper, RenewsAtLeastThreeTimesWithinALeaseAndWaitsAThirdOfIt) {
  struct Case {
    Millis granted, pause, timeout;
  };
  ttl = 3'600'000;
  take(1000);
  next_request();
  for (const Case each : {Case{5000, 1250, 3000}, {15'000, 3750, 5000}, {ttl, 5000, 20'000}}) {
    keeper.on_reply(Lease{2, 1000, now.wall + each.granted}, now);
    EXPECT_EQ(keeper.due_at() - now.monotonic, each.pause);
    EXPECT_EQ(next_request().timeout, each.timeout);
  }
}

TEST_F(KeeperWithLease, RepeatsARenewalUntilItIsAnswered) {
  const LeaseRequest first = next_request();
  EXPECT_EQ(first.kind, Kind::kRenew);
  refuse(ErrorCode::kNoLease);
  EXPECT_EQ(keeper.state(), State::kRenewing);
  EXPECT_EQ(next_request().attempt, first.attempt);

  keeper.on_reply(Lease{2, 1000, 12'000}, now);
  const LeaseRequest next = next_request();
  EXPECT_EQ(next.token, token);
  EXPECT_NE(next.attempt, first.attempt);
  EXPECT_EQ(next.held.until, 12'000);
}

TEST_F(KeeperWithLease, NeverMovesTheStartOfItsLeaseBack) {
  next_request();
  keeper.on_reply(Lease{2, 500, 12'000}, now);
  EXPECT_EQ(keeper.lease(), (Lease{2, 1000, 12'000}));
}

TEST_F(KeeperWithLease, RenewsEarlyIfTheClockJumpsPastTheLease) {
  pass(200);
  EXPECT_FALSE(poll());
  now.wall = kLease.until;
  EXPECT_TRUE(poll());
}

TEST_F(KeeperWithLease, ShowsAFailureOnlyOnceTheLeaseHasEnded) {
  next_request();
  refuse(ErrorCode::kNoLease);
  EXPECT_FALSE(failure());
  now.wall = kLease.until;
  EXPECT_EQ(failure(), ErrorCode::kNoLease);
}

TEST_F(KeeperWithLease, GivesAWindowAtATime) {
  EXPECT_EQ(take(500), (Lease{2, 1000, 2000}));
  EXPECT_EQ(take(5000), (Lease{2, 1000, 6000}));
  EXPECT_EQ(take(8999), (Lease{2, 1000, 9000}));
  EXPECT_FALSE(take(9000));
}

TEST_F(KeeperWithLease, GivesNothingToAnotherLayout) {
  EXPECT_FALSE(take(5000, kOtherLayout));
  EXPECT_EQ(failure(kOtherLayout), ErrorCode::kLayoutMismatch);
}

TEST_F(KeeperWithLease, ReleasesOnlyWhatWasNeverTaken) {
  EXPECT_TRUE(take(5000));
  EXPECT_TRUE(take(3000));
  const LeaseRequest release = keeper.stop().value();
  EXPECT_EQ(release.kind, Kind::kRelease);
  EXPECT_EQ(release.used_until, 6000);
  EXPECT_FALSE(poll());
  EXPECT_FALSE(take(5000));
  EXPECT_FALSE(keeper.stop());
}

TEST_F(KeeperWithLease, AsksForALostNumberFirstAndUnderANewToken) {
  next_request();
  EXPECT_EQ(refuse(ErrorCode::kLeaseLost), Event::kLost);
  EXPECT_FALSE(take(5000));
  EXPECT_NE(next_request().token, token);
  refuse(ErrorCode::kRegistryRecovering);
  EXPECT_EQ(next_request().constraint.worker_id, kLease.worker);
  EXPECT_EQ(refuse(ErrorCode::kNoFreeWorker), Event::kNone);
  EXPECT_FALSE(poll().value().constraint.worker_id);
}

TEST_F(KeeperWithLease, StaysRetiredWhenARenewalIsAnsweredMeanwhile) {
  next_request();
  keeper.retire();
  keeper.on_reply(Lease{2, 1000, 12'000}, now);
  EXPECT_FALSE(take(5000));
  EXPECT_EQ(poll().value().held.until, 12'000);
  EXPECT_EQ(keeper.state(), State::kClaiming);
}

TEST_F(KeeperWithLease, MovesToTheNumberThatAReloadAsksFor) {
  constraint.worker_id = 3;
  EXPECT_FALSE(take(5000));
  EXPECT_EQ(poll().value().kind, Kind::kRelease);
  EXPECT_EQ(poll().value().constraint.worker_id, 3);
}

}  // namespace
}  // namespace idgen
