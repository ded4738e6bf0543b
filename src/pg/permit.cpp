#include "pg/permit.h"

#include <algorithm>
#include <limits>

#include "pg/alerts.h"
#include "pg/clock_watch.h"
#include "pg/grant.h"
#include "pg/identity.h"
#include "pg/layout_life.h"
#include "pg/layout_seal.h"
#include "pg/local_lease.h"
#include "pg/locks.h"
#include "pg/stored_layout.h"
#include "pg/stored_value.h"

namespace idgen::pg {
namespace {

// How long a backend goes on under the old offer before it looks whether the new one is there.
constexpr Millis kLookAgainAfter = 5;
constexpr Millis kLongestMargin = 60'000;
constexpr Millis kQuietAfterEndingAlert = 3'600'000;

using MaybeBusy = std::optional<Problem>;

// Only a taken lock is worth another try.
MaybeBusy refuse_unless_busy(const std::optional<Problem>& problem) {
  if (problem && problem->refusal != Refusal::kBusy) {
    refuse(*problem);
  }
  return problem;
}

MaybeBusy read_terms(Terms& terms, Relations& found, const std::optional<Published>& published) {
  refuse_unless_busy(read_server_identity(terms.identity));
  if (!terms.identity.uses_registry) {
    PreventCommandIfReadOnly("next_snowflake()");
  }
  refuse_unless_busy(find_relations(found));
  terms.checkpoint = found.checkpoint;
  if (const auto busy = refuse_unless_busy(try_database_layout(terms.layout))) {
    // A layout that has been used is frozen, so maintenance of its table need stop nobody.
    const auto in_use = layout_in_use(published, found.checkpoint);
    if (!in_use) {
      return busy;
    }
    terms.layout = *in_use;
  }
  refuse_unless_busy(placement_problem(terms.identity.placement, terms.layout));
  return std::nullopt;
}

// Makes and publishes the next offer, under the database lock. Waits for no other lock.
class Renewal {
 public:
  Renewal(const Relations& found, const Terms& terms, const std::optional<Permit>& grant,
          Millis margin)
      : found_(found), terms_(terms), grant_(grant), margin_(margin) {}

  MaybeBusy run(Offer& offer) {
    if (const auto busy = refuse_unless_busy(standby_ ? check_seal(found_, terms_.layout)
                                                      : ensure_seal(found_, terms_.layout))) {
      return busy;
    }
    Relation checkpoint = try_open(found_.checkpoint, RowExclusiveLock);
    if (checkpoint == nullptr) {
      return Problem{Refusal::kBusy, "idgen.checkpoint is locked."};
    }
    Relation leases = try_open(found_.lease, RowExclusiveLock);
    MaybeBusy busy;
    if (leases != nullptr || remembers_lease()) {
      offer = make_offer(StoredValue(checkpoint), leases);
      publish(offer);
    } else {
      busy = Problem{Refusal::kBusy, "idgen.lease is locked."};
    }
    if (leases != nullptr) {
      table_close(leases, RowExclusiveLock);
    }
    relation_close(checkpoint, RowExclusiveLock);
    return busy;
  }

 private:
  [[nodiscard]] bool remembers_lease() const {
    const Worker worker = database_.lease.worker;
    return database_.terms == terms_ && worker != kNoWorker &&
           (!grant_ || grant_->worker == worker);
  }

  Offer make_offer(StoredValue checkpoint, Relation leases) {
    Ledger& ledger = database_.ledger;
    // An extension that was created again starts with an empty checkpoint, which is no fault.
    if (!standby_ && ledger.reconcile(checkpoint) &&
        database_.terms.checkpoint == terms_.checkpoint) {
      alert("checkpoint_lowered", "idgen.checkpoint was set back, and has been restored.");
    }

    const UnixMs now = tick_start_at(terms_.layout, wall_ms());
    std::optional<LocalLease> local;
    Permit lease = database_.lease;
    if (leases != nullptr && grant_) {
      lease = {grant_->worker, retired_until(leases, grant_->worker), 0};
    } else if (leases != nullptr) {
      local = pick_local_lease(leases, terms_, ledger.written(), now);
      lease = {local->worker, local->not_before, 0};
    }

    const Permit limits{
        .worker = lease.worker,
        .from = std::max({lease.from, terms_.layout.epoch, grant_ ? grant_->from : 0}),
        .until = std::min(issuing_end(terms_.layout),
                          grant_ ? grant_->until : std::numeric_limits<UnixMs>::max())};
    const Millis window = settings.checkpoint_window + margin_;
    const Offer offer = standby_ ? ledger.offer_unlogged(limits, now, window)
                                 : ledger.offer(checkpoint, limits, now, window);
    if (offer.permit.covers(now)) {
      if (local) {
        record_local_lease(leases, terms_, *local, now);
      }
      database_.lease = lease;
      database_.terms = terms_;
    }
    return offer;
  }

  void publish(const Offer& offer) {
    with_server_state([&](ServerState&) {
      const auto& last = database_.published;
      if (last && (last->terms != terms_ || last->offer.permit.worker != offer.permit.worker)) {
        ++database_.generation;
      }
      database_.published = {terms_, offer, database_.ledger.written()};
    });
  }

  const Relations& found_;
  const Terms& terms_;
  const std::optional<Permit>& grant_;
  Millis margin_;
  DatabaseState& database_ = database_state();
  bool standby_ = RecoveryInProgress();
};

// A renewal can take longer than its offer lasts, as on a disk that is slower than the window. The
// caller gets a moment to use what is left. If nothing is, `margin` widens its next try's window.
MaybeBusy allow_for_delay(const Layout& layout, Millis took, Offer& offer, Millis& margin) {
  const UnixMs now = tick_start_at(layout, wall_ms());
  const Permit permit = offer.permit;
  if (permit.until <= permit.from || now < permit.until) {
    offer.refresh_at = std::max(offer.refresh_at, std::min(permit.until, now + kLookAgainAfter));
    return std::nullopt;
  }
  margin = std::min(2 * took, kLongestMargin);
  offer = {};
  return Problem{Refusal::kBusy,
                 psprintf("Moving the checkpoint took %lld ms, and it had run out by then.",
                          static_cast<long long>(took)),
                 "Retry. Check the disk that holds the WAL, or raise idgen.checkpoint_window."};
}

MaybeBusy try_renewal(const Relations& found, const Terms& terms, Offer& offer, Millis& margin) {
  watch_clock();
  if (ends_within_a_year(terms.layout, wall_ms())) {
    alert("layout_ending", psprintf("The layout runs out at %s.", time_text(terms.layout.end())),
          kQuietAfterEndingAlert);
  }
  std::optional<Permit> grant;
  if (terms.identity.uses_registry) {
    if (const auto busy = await_grant(terms, grant)) {
      return busy;
    }
  }
  const auto lock = AdvisoryLock::of_database();
  if (!lock.try_take()) {
    return Problem{Refusal::kBusy, "Another session is moving the checkpoint."};
  }
  const Millis began = monotonic_ms();
  const MaybeBusy busy = Renewal(found, terms, grant, margin).run(offer);
  lock.release();
  return busy ? busy : allow_for_delay(terms.layout, monotonic_ms() - began, offer, margin);
}

MaybeBusy try_obtain(Terms& terms, Permit& permit, Millis& margin) {
  const auto published = published_offer();
  Relations found{};
  if (const auto busy = read_terms(terms, found, published)) {
    return busy;
  }
  const UnixMs clock = wall_ms();
  refuse_unless_busy(life_problem(terms.layout, clock));
  const UnixMs now = tick_start_at(terms.layout, clock);

  Offer offer;
  if (published && published->terms == terms) {
    offer = published->offer;
  }
  if (!offer.permit.covers(now) || now >= offer.refresh_at) {
    if (const auto busy = try_renewal(found, terms, offer, margin)) {
      if (!offer.permit.covers(now)) {
        return busy;
      }
      offer.refresh_at = std::min(offer.permit.until, now + kLookAgainAfter);
    }
  }
  permit = {offer.permit.worker, offer.permit.from, offer.refresh_at};
  return std::nullopt;
}

}  // namespace

BackendPermit obtain_permit() {
  PreventCommandIfParallelMode("next_snowflake()");
  // The caller's memory context may last for millions of IDs.
  MemoryContext scratch =
      AllocSetContextCreate(CurrentMemoryContext, "idgen permit", ALLOCSET_SMALL_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);

  BackendPermit result{};
  Millis margin = 0;
  for (Deadline deadline(kLockWait);; MemoryContextReset(scratch)) {
    AcceptInvalidationMessages();
    result.generation = database_state().generation;
    const MaybeBusy busy = try_obtain(result.terms, result.permit, margin);
    if (!busy) {
      break;
    }
    if (!deadline.nap()) {
      refuse(*busy);
    }
  }
  result.word = &word_of(result.terms.layout, result.permit.worker);

  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  return result;
}

}  // namespace idgen::pg
