#include "core/generator/permit_issuer.h"

#include <gtest/gtest.h>

#include <array>
#include <list>
#include <vector>

namespace idgen {
namespace {

constexpr Millis kWindow = 1000;
constexpr PermitKey kLocal{.installation = 1, .layout = {.epoch = 0}, .config = {}};
constexpr PermitKey kFleet{.installation = 1, .layout = {.epoch = 0}, .config = {true, {}}};

// A write's position is the number of writes so far.
struct Store {
  std::array<UnixMs, 2> copies{};
  UnixMs durable = 0;
  Millis lead = 0;
  std::uint64_t draws = 0;
  LogPosition writes = 0;
  LogPosition flushed = 0;
  UnixMs now = 0;
  Millis flush_takes = 0;
  bool standby = false;
  bool table_locked = false;
  std::vector<LocalRow> rows;
  std::list<std::vector<LocalRow>> rows_given;
  std::vector<IssuerAlert> alerts;

  UnixMs& value(CheckpointCopy copy = CheckpointCopy::kDumped) {
    return copies[static_cast<std::size_t>(copy)];
  }
  UnixMs read(CheckpointCopy copy) { return value(copy); }
  LogPosition set(CheckpointCopy copy, UnixMs time) {
    value(copy) = time;
    return ++writes;
  }
  LogPosition raise(CheckpointCopy copy, UnixMs time) {
    return set(copy, std::max(value(copy), time));
  }
  [[nodiscard]] Millis read_lead() const { return lead; }
  void set_lead(Millis value) { lead = value; }
  void flush(LogPosition position) {
    if (position == writes && std::exchange(flushed, writes) != writes) {
      durable = value();
      now += flush_takes;
    }
  }

  [[nodiscard]] UnixMs wall_clock() const { return now; }
  [[nodiscard]] Millis monotonic_clock() const { return now; }
  [[nodiscard]] bool is_standby() const { return standby; }
  std::uint64_t random() { return ++draws; }
  std::optional<std::span<const LocalRow>> lease_rows() {
    std::stable_sort(rows.begin(), rows.end(),
                     [](auto& a, auto& b) { return a.worker < b.worker; });
    return table_locked ? std::nullopt : std::optional{std::span(rows_given.emplace_back(rows))};
  }
  void add_lease_row(Worker worker, LeaseSource source, UnixMs from, UnixMs until) {
    rows.push_back({worker, source, true, false, from, until});
  }
  static UnixMs last_issued(const Layout& /*layout*/, Worker /*worker*/) { return 0; }
  void report(IssuerAlert alert, Worker /*worker*/, const PermitKey& /*previous*/) {
    alerts.push_back(alert);
  }
  static Error no_free_worker(UnixMs /*until*/) { return {ErrorCode::kNoFreeWorker, ""}; }
};

constexpr Lease lease_of(Worker worker) { return {worker, 0, std::numeric_limits<UnixMs>::max()}; }

struct Issuer : testing::Test {
  SharedPermit granted(UnixMs now, const Lease& lease = lease_of(1)) {
    store.now = now;
    return *issuer.extend(store, {kFleet, lease, kWindow});
  }
  Result<SharedPermit> local(UnixMs now) {
    store.now = now;
    return issuer.extend(store, {kLocal, std::nullopt, kWindow});
  }
  void TearDown() override { EXPECT_EQ(store.alerts, expected_alerts); }

  Store store;
  PermitIssuer issuer;
  std::vector<IssuerAlert> expected_alerts;
};

TEST_F(Issuer, FlushesBeforeTheFirstPermit) {
  const SharedPermit first = granted(5000);
  EXPECT_EQ(first.permit.worker, 1);
  EXPECT_EQ(first.permit.until, 6000);
  EXPECT_EQ(first.refresh_at, 5250);
  EXPECT_EQ(store.durable, 6000);
}

TEST_F(Issuer, WritesAtHalfAWindowAndUsesThatOnlyOnceFlushed) {
  granted(5000);
  granted(5499);
  EXPECT_EQ(store.writes, 2);
  EXPECT_EQ(granted(5500).permit.until, 6000);
  EXPECT_EQ(store.value(), 6500);
  EXPECT_EQ(store.durable, 6000);
  EXPECT_EQ(granted(5750).permit.until, 6500);
  EXPECT_EQ(store.durable, 6500);
}

TEST_F(Issuer, TakesAnotherRunsCheckpointAsAFloor) {
  store.value() = 6000;
  const Permit early = granted(5999).permit;
  EXPECT_EQ(early.from, 6000);
  EXPECT_EQ(early.until, 6000);
  EXPECT_EQ(store.writes, 0);
  EXPECT_TRUE(granted(6000).permit.covers(6000));
  EXPECT_EQ(granted(6100).permit.from, 6000);
}

TEST_F(Issuer, RepairsALoweredCheckpointFromMemoryOrFromTheSpare) {
  granted(5000);
  store.copies = {10, 10};
  store.durable = 10;
  EXPECT_TRUE(granted(5001).permit.covers(5001));
  EXPECT_EQ(store.durable, 6000);

  issuer = {};
  store.value() = 10;
  EXPECT_EQ(granted(5002).permit.from, 6000);
  EXPECT_EQ(store.value(), 6000);
  expected_alerts.assign(2, IssuerAlert::kCheckpointLowered);
}

TEST_F(Issuer, StaysWithinTheLease) {
  const Lease lease{1, 4000, 5100};
  const Permit within = granted(5000, lease).to_cache(5000);
  EXPECT_EQ(within.from, 4000);
  EXPECT_EQ(within.until, 5100);
  EXPECT_FALSE(granted(9000, lease).permit.covers(9000));
  EXPECT_EQ(store.value(), 6000);
}

TEST_F(Issuer, BeginsANewNumberWhereTheOldPermitsEnd) {
  granted(5000);
  const Generation before = issuer.generation();
  EXPECT_EQ(granted(5001, lease_of(0)).permit.from, 6000);
  EXPECT_NE(issuer.generation(), before);
}

TEST_F(Issuer, KeepsNumbersApartOnAStandbyToo) {
  store.standby = true;
  EXPECT_EQ(granted(5000).permit.until, 6000);
  EXPECT_EQ(granted(5001, lease_of(0)).permit.from, 6000);
  EXPECT_EQ(store.writes, 0);
}

TEST_F(Issuer, ServesAtOnceAfterARetirementUnderAnotherNumber) {
  const Worker old = local(900'000)->permit.worker;
  store.now = 4999;
  EXPECT_EQ(issuer.retire(store, kLocal, kWindow), 901'000);
  EXPECT_FALSE(issuer.current(kLocal));
  const Permit next = local(5000)->permit;
  EXPECT_TRUE(next.covers(5000));
  EXPECT_NE(next.worker, old);
  EXPECT_EQ(store.durable, 6000);
  EXPECT_EQ(quarantined_until(*store.lease_rows(), old), 901'000);
}

TEST_F(Issuer, RetiresOnlyTheNumbersThatMayReachPastThePresent) {
  for (Worker worker = 0; worker < 1024; ++worker) {
    store.rows.push_back({worker, LeaseSource::kLocal, false, false, worker + 1, 0});
  }
  const Worker ahead = local(900'000)->permit.worker;
  store.now = 4999;
  EXPECT_TRUE(issuer.retire(store, kLocal, kWindow));
  EXPECT_TRUE(local(5000)->permit.covers(5000));
  for (Worker worker = 0; worker < 1024; ++worker) {
    EXPECT_EQ(quarantined_until(*store.lease_rows(), worker) > 0,
              worker == ahead || worker == 1023);
  }
  expected_alerts.assign(2, IssuerAlert::kWorkerReused);
}

TEST_F(Issuer, KeepsItsDrawWhileItWaitsForTheClock) {
  store.value() = 6000;
  const Worker drawn = local(5000)->permit.worker;
  EXPECT_EQ(local(5500)->permit.worker, drawn);
  EXPECT_EQ(local(6000)->permit.worker, drawn);
}

TEST_F(Issuer, GivesUpANumberWhoseCheckpointIsLost) {
  const Worker old = local(5000)->permit.worker;
  issuer = {};
  store.copies = {};
  EXPECT_NE(local(4000)->permit.worker, old);
  expected_alerts = {IssuerAlert::kCheckpointLost};
}

TEST_F(Issuer, GoesOnUnderItsNumberWhileTheLeaseTableIsLocked) {
  store.table_locked = true;
  EXPECT_TRUE(local(5000).failed_with(ErrorCode::kBusy));
  store.table_locked = false;
  const Worker worker = local(5000)->permit.worker;
  store.table_locked = true;
  EXPECT_EQ(local(9000)->permit.worker, worker);
}

TEST_F(Issuer, PreviewsWhatItWouldDoAndWritesNothing) {
  store.value() = 6000;
  const Permit preview = issuer.preview(store, {kLocal, std::nullopt, kWindow})->permit;
  EXPECT_EQ(store.writes, 0);
  EXPECT_TRUE(store.rows.empty());
  const Permit actual = local(7000)->permit;
  EXPECT_EQ(preview.from, actual.from);
  EXPECT_EQ(issuer.preview(store, {kLocal, std::nullopt, kWindow})->permit.worker, actual.worker);
}

TEST_F(Issuer, AddsNoMarginForOneStall) {
  store.flush_takes = 4000;
  EXPECT_FALSE(granted(5000).permit.covers(store.now));
  store.flush_takes = 0;
  EXPECT_TRUE(granted(9000).permit.covers(9000));
  EXPECT_EQ(store.value(), 10'000);
}

TEST_F(Issuer, OutrunsASlowDiskAndTellsTheNextRun) {
  store.flush_takes = 3000;
  granted(5000);
  granted(8000);
  EXPECT_TRUE(granted(11'000).permit.covers(14'000));
  issuer = {};
  const SharedPermit after_restart = granted(14'000);
  EXPECT_EQ(after_restart.permit.from, 18'000);
  EXPECT_EQ(after_restart.lead, 7000);
}

}  // namespace
}  // namespace idgen
