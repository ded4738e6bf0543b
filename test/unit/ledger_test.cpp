#include "core/generator/high_water_mark.h"

#include <gtest/gtest.h>

#include <limits>

namespace idgen {
namespace {

constexpr Millis kWindow = 1000;

// A write's position is the number of writes so far.
struct Store {
  UnixMs value = 0;
  UnixMs durable = 0;
  LogPosition writes = 0;

  [[nodiscard]] UnixMs read() const { return value; }
  LogPosition raise(UnixMs time) {
    value = std::max(value, time);
    return ++writes;
  }
  void flush(LogPosition position) {
    if (position == writes) {
      durable = value;
    }
  }
};

constexpr Permit lease_of(Worker worker) { return {worker, 0, std::numeric_limits<UnixMs>::max()}; }

struct LedgerTest : testing::Test {
  Offer offer(UnixMs now, const Permit& lease = lease_of(1)) {
    EXPECT_FALSE(ledger.reconcile(store));
    return ledger.offer(store, lease, now, kWindow);
  }

  Store store;
  HighWaterMark ledger;
};

TEST_F(LedgerTest, FlushesBeforeTheFirstPermit) {
  const Offer first = offer(5000);
  EXPECT_EQ(first.permit.worker, 1);
  EXPECT_EQ(first.permit.until, 6000);
  EXPECT_EQ(first.refresh_at, 5250);
  EXPECT_EQ(store.durable, 6000);
}

TEST_F(LedgerTest, WritesAtHalfAWindowAndUsesThatOnlyOnceFlushed) {
  offer(5000);
  offer(5499);
  EXPECT_EQ(store.writes, 1);
  EXPECT_EQ(offer(5500).permit.until, 6000);
  EXPECT_EQ(store.value, 6500);
  EXPECT_EQ(store.durable, 6000);
  EXPECT_EQ(offer(5750).permit.until, 6500);
  EXPECT_EQ(store.durable, 6500);
}

TEST_F(LedgerTest, TakesAnotherRunsCheckpointAsAFloor) {
  store.value = 6000;
  const Permit early = offer(5999).permit;
  EXPECT_EQ(early.from, 6000);
  EXPECT_EQ(early.until, 6000);
  EXPECT_EQ(store.writes, 0);
  EXPECT_TRUE(offer(6000).permit.covers(6000));
  EXPECT_EQ(offer(6100).permit.from, 6000);
}

TEST_F(LedgerTest, RepairsALoweredCheckpoint) {
  offer(5000);
  store.value = store.durable = 10;
  EXPECT_TRUE(ledger.reconcile(store));
  EXPECT_EQ(store.durable, 6000);
  EXPECT_TRUE(offer(5001).permit.covers(5001));
}

TEST_F(LedgerTest, StaysWithinTheLease) {
  const Permit lease{1, 4000, 5100};
  const Offer within = offer(5000, lease);
  EXPECT_EQ(within.permit.from, 4000);
  EXPECT_EQ(within.permit.until, 5100);
  EXPECT_EQ(within.refresh_at, 5100);
  EXPECT_FALSE(offer(9000, lease).permit.covers(9000));
  EXPECT_EQ(store.value, 6000);
}

TEST_F(LedgerTest, BeginsANewNumberWhereTheOldPermitsEnd) {
  offer(5000);
  EXPECT_EQ(offer(5001, lease_of(0)).permit.from, 6000);
}

TEST_F(LedgerTest, KeepsNumbersApartOnAStandbyToo) {
  EXPECT_EQ(ledger.offer_unlogged(lease_of(1), 5000, kWindow).permit.until, 6000);
  EXPECT_EQ(ledger.high_water(), 6000);
  EXPECT_EQ(ledger.offer_unlogged(lease_of(0), 5001, kWindow).permit.from, 6000);
}

TEST_F(LedgerTest, ServesAtOnceAfterARetirement) {
  offer(900'000);
  EXPECT_EQ(ledger.high_water(), 901'000);
  store.value = 5000;
  ledger.restart_at(5000);
  EXPECT_TRUE(offer(5000, lease_of(2)).permit.covers(5000));
  EXPECT_EQ(store.durable, 6000);
}

}  // namespace
}  // namespace idgen
