#include "pg/generator/permit.h"

#include <algorithm>

#include "pg/base/locks.h"
#include "pg/generator/offer.h"
#include "pg/keeper/grant.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/clock_watch.h"
#include "pg/runtime/identity.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_life.h"

namespace idgen::pg {
namespace {

// How long a backend goes on under the old offer before it looks whether the new one is there.
constexpr Millis kLookAgainAfter = 5;
constexpr Millis kLongestMargin = 60'000;
constexpr Millis kQuietAfterEndingAlert = 3'600'000;

MaybeBusy read_terms(PermitKey& terms, Relations& found,
                     const std::optional<Published>& published) {
  refuse_unless_busy(read_server_identity(terms.identity));
  if (!terms.identity.uses_registry) {
    PreventCommandIfReadOnly("next_snowflake()");
  }
  const auto located = find_relations();
  refuse_unless_busy(located);
  found = *located;
  terms.checkpoint = found.checkpoint;
  const auto layout = try_database_layout();
  if (const auto busy = refuse_unless_busy(layout)) {
    // A layout that has been used is frozen, so maintenance of its table need stop nobody.
    const auto in_use = layout_in_use(published, found.checkpoint);
    if (!in_use) {
      return busy;
    }
    terms.layout = *in_use;
  } else {
    terms.layout = *layout;
  }
  refuse_unless_busy(placement_problem(terms.identity.constraint, terms.layout));
  return std::nullopt;
}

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
  return Error{ErrorCode::kBusy,
               psprintf("Moving the checkpoint took %lld ms, and it had run out by then.",
                        static_cast<long long>(took)),
               "Retry. Check the disk that holds the WAL, or raise idgen.checkpoint_window."};
}

MaybeBusy try_renewal(const Relations& found, const PermitKey& terms, Offer& offer,
                      Millis& margin) {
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
    return Error{ErrorCode::kBusy, "Another session is moving the checkpoint."};
  }
  const Millis began = monotonic_ms();
  const MaybeBusy busy = publish_next_offer(found, terms, grant, margin, offer);
  lock.release();
  return busy ? busy : allow_for_delay(terms.layout, monotonic_ms() - began, offer, margin);
}

MaybeBusy try_obtain(PermitKey& terms, Permit& permit, Millis& margin) {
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
    if (!deadline.sleep()) {
      refuse(*busy);
    }
  }
  result.word = &counter_of(result.terms.layout, result.permit.worker);

  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  return result;
}

}  // namespace idgen::pg
