// Makes a database's permits: takes a worker number, keeps the checkpoint ahead of the clock, and
// retires the number on request. The server, its status view and the simulation all call this.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "core/base/result.h"
#include "core/generator/high_water_mark.h"
#include "core/generator/local_lease.h"
#include "core/generator/step.h"
#include "core/registry/protocol.h"

namespace idgen {

// What a permit is made for. It is of no use once any of this has changed.
struct PermitKey {
  std::uint32_t installation = 0;  // new each time that the extension is created; never zero
  Layout layout;
  WorkerConfig config;

  bool operator==(const PermitKey&) const = default;
};

struct PermitRequest {
  PermitKey key;
  std::optional<Lease> granted;  // with a registry: the part of the server's lease to use
  Millis window;
};

// The permit that all backends of a database share.
struct SharedPermit {
  // How long a backend goes on under the old permit while the next is on its way.
  static constexpr Millis kGrace = 5;

  Permit permit;          // empty until the clock reaches its beginning
  UnixMs refresh_at = 0;  // from then on, backends try for the next
  Millis lead = 0;        // of the checkpoint, and so how far ahead of the clock it may begin

  [[nodiscard]] bool is_fresh(UnixMs now) const { return permit.covers(now) && now < refresh_at; }

  // The part that a backend may keep, and use without looking here again.
  [[nodiscard]] Permit to_cache(UnixMs now) const {
    return {permit.worker, permit.from, std::min(permit.until, std::max(refresh_at, now + kGrace))};
  }
};

// A permit can begin where the checkpoint was written, which may have been under a wider window
// than today's. A lease begins by the registry's clock.
[[nodiscard]] constexpr ClockPolicy clock_policy_for(const WorkerConfig& config,
                                                     Millis max_clock_wait, Millis window,
                                                     Millis lead) {
  return {max_clock_wait, std::max(window, lead) + (config.uses_registry ? kMaxClockOffset : 0)};
}

enum class IssuerAlert : std::uint8_t {
  kCheckpointLowered,
  kCheckpointLost,
  kWorkerReused,
  kRegistryLeft,
  kLayoutChanged,
};

template <typename Store>
concept IssuerStore = CheckpointStore<Store> &&
    requires(Store store, Worker worker, UnixMs time, LeaseSource source, IssuerAlert alert,
             const PermitKey& key) {
  { store.wall_clock() } -> std::same_as<UnixMs>;
  { store.monotonic_clock() } -> std::same_as<Millis>;
  { store.is_standby() } -> std::same_as<bool>;
  { store.random() } -> std::same_as<std::uint64_t>;
  // Sorted by worker, and unchanged by later calls. Empty if the table is locked.
  { store.lease_rows() } -> std::same_as<std::optional<std::span<const LocalRow>>>;
  // Durable when it returns. The end is zero for a claim.
  store.add_lease_row(worker, source, time, time);
  // The start of the tick of the number's last ID in this run of the server, or zero.
  { store.last_issued(key.layout, worker) } -> std::same_as<UnixMs>;
  // Both only put into words what the issuer has found. The key is that of the previous permit.
  store.report(alert, worker, key);
  { store.no_free_worker(time) } -> std::same_as<Error>;
};

// On a disk that is slower than the window, a permit has run out before it is durable. A margin
// then widens the window. One stall earns none, since every restart would have to wait it out.
class SlowDiskMargin {
 public:
  static constexpr Millis kLongest = 60'000;

  [[nodiscard]] Millis at(Millis now) const { return now < forget_at_ ? margin_ : 0; }

  void record(Millis began, Millis ended, Millis window) {
    const Millis took = ended - began;
    if (took >= window * 3 / 4) {
      margin_ = began < forget_at_ ? std::min(2 * std::min(took, last_), kLongest) : 0;
      last_ = took;
      forget_at_ = ended + std::max(30 * window, 3 * took);
    }
  }

 private:
  Millis margin_ = 0;
  Millis last_ = 0;
  Millis forget_at_ = 0;  // all times are monotonic
};

// One for each database, in memory that a restart or a crash wipes. The caller keeps calls of
// extend() and retire() apart.
class PermitIssuer {
 public:
  // The permit that was made last, if it was made for this key.
  [[nodiscard]] std::optional<SharedPermit> current(const PermitKey& key) const {
    return current_key_ == key ? current_ : std::nullopt;
  }

  [[nodiscard]] const PermitKey& current_key() const { return current_key_; }

  [[nodiscard]] std::optional<Layout> layout_in_use(std::uint32_t installation) const {
    return current_key_.installation == installation ? std::optional{current_key_.layout}
                                                     : std::nullopt;
  }

  // Moves on when backends must drop the permits that they have cached.
  [[nodiscard]] Generation generation() const { return generation_; }

  // What extend() would add to the window at that monotonic time.
  [[nodiscard]] Millis margin_at(Millis now) const { return slow_disk_.at(now); }

  // Makes the next permit. On a slow disk it may have run out by the time that this returns.
  Result<SharedPermit> extend(IssuerStore auto& store, const PermitRequest& request) {
    const Millis began = store.monotonic_clock();
    const PermitKey& key = request.key;
    const bool standby = store.is_standby();
    if (!standby) {
      mark_.observe(store);
      // An extension that was created again starts with an empty checkpoint, which is no fault.
      const bool spare_was_set = store.read(CheckpointCopy::kSpare) > 0;
      if (mark_.repair(store) && (spare_was_set || used_key_.installation == key.installation)) {
        store.report(IssuerAlert::kCheckpointLowered, kNoWorker, used_key_);
      }
    }
    const UnixMs now = tick_start_at(key.layout, store.wall_clock());
    // Kept until the draw has its row, so that calls which wait for the clock agree on the number.
    random_ = random_ != 0 ? random_ : store.random();
    const auto lease = choose_and_check(store, request, now);
    if (!lease) {
      return lease.error();
    }

    const Permit allowed = limits_of(*lease, request);
    // A restart loses the counter that databases share, and another of them may have used the
    // present tick before it. No restart fits into a millisecond.
    if (key.layout.tick_ms > 1 && now < allowed.until && !std::exchange(has_begun_, true)) {
      mark_.skip_to(now + key.layout.tick_ms);
    }
    const Permit limits = mark_.begin(allowed);
    SharedPermit next{{limits.worker, limits.from, limits.from}, limits.from, mark_.lead()};
    if (limits.covers(now)) {
      const Millis lead = request.window + slow_disk_.at(began);
      next.permit = standby ? mark_.extend_unlogged(limits, now, lead)
                            : mark_.extend(store, limits, now, lead);
      next.refresh_at = now + std::max<Millis>(lead / 4, 1);
      IDGEN_ASSERT(next.permit.covers(now));
      IDGEN_ASSERT(standby || next.permit.until <= mark_.written());
      record_use(store, key, *lease, now);
      slow_disk_.record(began, store.monotonic_clock(), request.window);
    }
    if (current_ && (current_key_ != key || current_->permit.worker != limits.worker)) {
      ++generation_;
    }
    current_key_ = key;
    current_ = next;
    return next;
  }

  // The limits that extend() would meet, with an end that no checkpoint cuts off. Writes nothing.
  Result<SharedPermit> preview(IssuerStore auto& store, const PermitRequest& request) const {
    HighWaterMark mark = mark_;
    if (!store.is_standby()) {
      mark.observe(store);
    }
    const auto lease = choose(store, request, store.wall_clock());
    if (!lease) {
      return lease.error();
    }
    const Permit limits = mark.begin(limits_of(*lease, request));
    return SharedPermit{limits, limits.until, mark.lead()};
  }

  // Puts every number whose IDs may reach past the present into quarantine for as far as they do,
  // and then sets the checkpoint back to the clock. Returns the quarantine's end, or nothing if the
  // settings ask for one of those numbers. Not on a standby, and the lease table is not locked.
  [[nodiscard]] std::optional<UnixMs> retire(IssuerStore auto& store, const PermitKey& key,
                                             Millis window) {
    const auto rows = store.lease_rows();
    IDGEN_ASSERT(rows && !store.is_standby());
    const UnixMs now = store.wall_clock();
    const LiveClaims live(*rows, now);
    if (const auto configured = key.config.constraint.worker_id;
        configured && live.has_number(*configured)) {
      return std::nullopt;
    }
    // setval() can leave any value in the checkpoint, but no ID lies beyond the layout's end.
    const UnixMs reach = std::max(mark_.reach(), read_checkpoint(store));
    const UnixMs until = std::max(std::min(reach, key.layout.end()), now + 1);

    // A script may have deleted the claim of the number in use.
    if (drawn_ != kNoWorker && !live.has_number(drawn_)) {
      quarantine(store, drawn_, now, until);
    }
    for (const LocalRow& row : *rows) {
      if (live.includes(row)) {
        quarantine(store, row.worker, row.valid_from, until);
      }
    }
    // A registry's number has no claim here, and the registry forgets it when the server leaves.
    // Its quarantine ends with its own IDs, since the registry may grant it again.
    if (used_key_.config.uses_registry && used_.worker != kNoWorker) {
      const Layout& layout = used_key_.layout;
      const UnixMs last = std::max(now, store.last_issued(layout, used_.worker));
      quarantine(store, used_.worker, now, std::min(until, last + layout.tick_ms + window));
    }

    mark_.restart_at(store, now + 1);
    used_ = {};
    drawn_ = kNoWorker;
    current_.reset();
    ++generation_;
    return until;
  }

 private:
  // The worker number: the registry's, or else the lease table's.
  Result<LocalLease> choose(IssuerStore auto& store, const PermitRequest& request,
                            UnixMs now) const {
    const auto& granted = request.granted;
    IDGEN_ASSERT(granted.has_value() == request.key.config.uses_registry);
    const auto rows = store.lease_rows();
    if (!rows) {
      // Maintenance of the table stops nobody who has a number already.
      if (used_key_ == request.key && used_.worker != kNoWorker &&
          (!granted || granted->worker == used_.worker)) {
        return used_;
      }
      return Error{ErrorCode::kBusy, "idgen.lease is locked."};
    }
    if (granted) {
      return LocalLease{Choice::kKept, granted->worker, retired_until(*rows, granted->worker)};
    }
    const LocalLease lease = choose_local_lease(*rows, claim_request(request.key), now);
    if (lease.choice == Choice::kNoneFree) {
      return store.no_free_worker(lease.not_before);
    }
    return lease;
  }

  // A claim is written only after the checkpoint has passed it. If the checkpoint is earlier, it
  // was reset while no server remembered it, and nothing tells how far the number's IDs reach.
  Result<LocalLease> choose_and_check(IssuerStore auto& store, const PermitRequest& request,
                                      UnixMs now) {
    // Each turn reads all rows again, and an owner can insert any number of claims.
    for (int turn = 0; turn < 16; ++turn) {
      const auto lease = choose(store, request, now);
      if (!lease || !lease->claimed_at || *lease->claimed_at < mark_.written()) {
        return lease;
      }
      store.report(IssuerAlert::kCheckpointLost, lease->worker, used_key_);
      quarantine(store, lease->worker, *lease->claimed_at, now + request.window);
    }
    return Error{ErrorCode::kBusy,
                 "idgen.lease has many claims that are later than the checkpoint."};
  }

  void record_use(IssuerStore auto& store, const PermitKey& key, const LocalLease& lease,
                  UnixMs now) {
    const bool drawn = lease_source(key.config) == LeaseSource::kLocal;
    if (lease.choice != Choice::kKept) {
      IDGEN_ASSERT(now < mark_.written());
      store.add_lease_row(lease.worker, lease_source(key.config), now, 0);
      random_ = 0;
    }
    if (lease.choice == Choice::kReused) {
      store.report(IssuerAlert::kWorkerReused, lease.worker, used_key_);
    }
    if (used_key_.config.uses_registry && drawn) {
      store.report(IssuerAlert::kRegistryLeft, lease.worker, used_key_);
    }
    if (used_key_.installation != 0 && used_key_.layout != key.layout) {
      store.report(IssuerAlert::kLayoutChanged, lease.worker, used_key_);
    }
    if (!key.config.uses_registry) {
      drawn_ = drawn ? lease.worker : kNoWorker;
    }
    used_ = {Choice::kKept, lease.worker, lease.not_before};
    used_key_ = key;
  }

  [[nodiscard]] ClaimRequest claim_request(const PermitKey& key) const {
    const auto range = key.config.constraint.range_in(key.layout);
    IDGEN_ASSERT(range);
    return {*range, key.config.constraint.worker_id.has_value(), random_, drawn_};
  }

  static void quarantine(IssuerStore auto& store, Worker worker, UnixMs claimed_at, UnixMs until) {
    store.add_lease_row(worker, LeaseSource::kRetired, claimed_at, std::max(until, claimed_at + 1));
  }

  static Permit limits_of(const LocalLease& lease, const PermitRequest& request) {
    const Layout& layout = request.key.layout;
    const Lease granted =
        request.granted.value_or(Lease{.until = std::numeric_limits<UnixMs>::max()});
    return {.worker = lease.worker,
            .from = std::max({lease.not_before, layout.epoch, granted.from}),
            .until = std::min(issuing_end(layout), granted.until)};
  }

  HighWaterMark mark_;
  SlowDiskMargin slow_disk_;

  PermitKey current_key_;
  std::optional<SharedPermit> current_;
  Generation generation_ = 0;

  // The key and the number of the last permit that was not empty.
  PermitKey used_key_;
  LocalLease used_;
  Worker drawn_ = kNoWorker;  // the last number that the database chose by itself
  std::uint64_t random_ = 0;
  bool has_begun_ = false;
};

}  // namespace idgen
