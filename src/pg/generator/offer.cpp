#include "pg/generator/offer.h"

#include <algorithm>
#include <limits>

#include "pg/base/clock.h"
#include "pg/generator/local_lease.h"
#include "pg/storage/checkpoint.h"
#include "pg/storage/frozen_layout.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

class OfferMaker {
 public:
  OfferMaker(const Relations& found, const PermitKey& terms, const std::optional<Permit>& grant,
             Millis margin)
      : found_(found), terms_(terms), grant_(grant), margin_(margin) {}

  MaybeBusy run(Offer& offer) {
    if (const auto busy = refuse_unless_busy(standby_ ? check_frozen_layout(found_, terms_.layout)
                                                      : freeze_layout(found_, terms_.layout))) {
      return busy;
    }
    const auto sequences =
        SequencePair::try_open(found_.checkpoint, found_.spare_checkpoint, RowExclusiveLock);
    if (!sequences) {
      return Error{ErrorCode::kBusy, "idgen.checkpoint is locked, or its spare."};
    }
    Relation leases = try_open(found_.lease, RowExclusiveLock);
    MaybeBusy busy;
    if (leases != nullptr || remembers_lease()) {
      offer = make_offer(Checkpoint(*sequences), leases);
      publish(offer);
    } else {
      busy = Error{ErrorCode::kBusy, "idgen.lease is locked."};
    }
    if (leases != nullptr) {
      table_close(leases, RowExclusiveLock);
    }
    sequences->close();
    return busy;
  }

 private:
  [[nodiscard]] bool remembers_lease() const {
    const Worker worker = database_.lease.worker;
    return database_.terms == terms_ && worker != kNoWorker &&
           (!grant_ || grant_->worker == worker);
  }

  void take_in(Checkpoint& checkpoint) {
    const bool below_spare = checkpoint.repair();
    const bool below_memory = database_.ledger.reconcile(checkpoint);
    // An extension that was created again starts with an empty checkpoint, which is no fault.
    if (below_spare || (below_memory && database_.terms.checkpoint == terms_.checkpoint)) {
      alert("checkpoint_lowered", "idgen.checkpoint was set back, and has been restored.");
    }
  }

  Offer make_offer(Checkpoint checkpoint, Relation leases) {
    if (!standby_) {
      take_in(checkpoint);
    }
    HighWaterMark& ledger = database_.ledger;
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
        alert_if_registry_left(local->worker);
      }
      alert_if_layout_changed();
      database_.lease = lease;
      database_.terms = terms_;
    }
    return offer;
  }

  void alert_if_registry_left(Worker worker) const {
    if (database_.terms.identity.uses_registry && !terms_.identity.constraint.worker_id) {
      alert("registry_left",
            psprintf("idgen.registry was emptied with no idgen.worker_id, so this database has "
                     "picked worker number %d, which another server may have.",
                     worker));
    }
  }

  // Only a DROP EXTENSION can do that, as in a pg_restore --clean.
  void alert_if_layout_changed() const {
    if (database_.terms.checkpoint != InvalidOid && database_.terms.layout != terms_.layout) {
      alert("layout_changed",
            psprintf("IDs were issued under \"%s\", and now under \"%s\".",
                     layout_text(database_.terms.layout), layout_text(terms_.layout)));
    }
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
  const PermitKey& terms_;
  const std::optional<Permit>& grant_;
  Millis margin_;
  DatabaseState& database_ = database_state();
  bool standby_ = RecoveryInProgress();
};

}  // namespace

MaybeBusy publish_next_offer(const Relations& found, const PermitKey& terms,
                             const std::optional<Permit>& grant, Millis margin, Offer& offer) {
  return OfferMaker(found, terms, grant, margin).run(offer);
}

}  // namespace idgen::pg
