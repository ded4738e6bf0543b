#include "pg/generator/permit.h"

#include <utility>

#include "pg/base/locks.h"
#include "pg/generator/database_state.h"
#include "pg/generator/database_store.h"
#include "pg/keeper/keeper.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/clock_watch.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/worker_config.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_errors.h"

namespace idgen::pg {
namespace {

Result<PermitKey> read_key(const WorkerConfig& config, const Relations& found) {
  const Layout layout = IDGEN_TRY(layout_for_permit(found));
  IDGEN_TRY(check_constraint(config.constraint, layout));
  IDGEN_TRY(check_layout_life(layout, wall_ms()));
  return PermitKey{found.checkpoint, layout, config};
}

CachedPermit to_cache(const PermitKey& key, const SharedPermit& shared, Generation generation) {
  return {key, shared.to_cache(tick_start_at(key.layout, wall_ms())), shared.lead, generation,
          &counter_of(key.layout, shared.permit.worker)};
}

// A new connection joins the permit that others are using, and so spares its first statement the
// reading of idgen's relations. The permit's layout is frozen for as long as its installation
// exists; only a standby issues under one that is not.
std::optional<CachedPermit> join_permit(const PermitIssuer& issuer, const WorkerConfig& config) {
  static bool first_permit = true;
  const PermitKey& key = issuer.current_key();
  const auto shared = issuer.current(key);
  if (std::exchange(first_permit, false) && !RecoveryInProgress() && shared &&
      key.config == config && shared->is_fresh(tick_start_at(key.layout, wall_ms())) &&
      SearchSysCacheExists1(RELOID, ObjectIdGetDatum(key.installation))) {
    return to_cache(key, *shared, issuer.generation());
  }
  return std::nullopt;
}

// The caller holds the database lock, and so must wait for no other.
Result<SharedPermit> extend(PermitIssuer& issuer, const Relations& found,
                            const PermitRequest& request) {
  const Layout& layout = request.key.layout;
  IDGEN_TRY(RecoveryInProgress() ? check_frozen_layout(found, layout)
                                 : freeze_layout(found, layout));
  DatabaseStore store = IDGEN_TRY(DatabaseStore::try_open(found, request.key));
  const auto next = issuer.extend(store, request);
  store.close();
  return next;
}

Result<CachedPermit> renew(const Relations& found, const PermitKey& key, Millis margin) {
  watch_clock();
  if (ends_within_a_year(key.layout, wall_ms())) {
    alert(alerts::kLayoutEnding,
          psprintf("The layout runs out at %s.", time_text(key.layout.end())));
  }
  PermitRequest request{key, std::nullopt, settings.checkpoint_window};
  if (key.config.uses_registry) {
    IDGEN_ASSERT(!AdvisoryLock::of_database().is_held());
    request.granted = IDGEN_TRY(take_lease(key.layout, key.config, request.window + margin));
  }
  IDGEN_TRY(AdvisoryLock::of_database().try_take());
  PermitIssuer issuer = read_issuer();
  const auto next = extend(issuer, found, request);
  write_issuer_and_unlock(issuer);
  return to_cache(key, IDGEN_TRY(next), issuer.generation());
}

Result<CachedPermit> try_obtain_permit() {
  const WorkerConfig config = IDGEN_TRY(server_worker_config());
  if (!config.uses_registry) {
    PreventCommandIfReadOnly("next_snowflake()");
  }
  const PermitIssuer issuer = read_issuer();
  if (const auto joined = join_permit(issuer, config)) {
    return *joined;
  }
  const Relations found = IDGEN_TRY(find_relations());
  const PermitKey key = IDGEN_TRY(read_key(config, found));
  const auto now = [&] { return tick_start_at(key.layout, wall_ms()); };
  const SharedPermit shared = issuer.current(key).value_or(SharedPermit{});
  if (!shared.is_fresh(now())) {
    const auto next = renew(found, key, issuer.margin_at(monotonic_ms()));
    if (!next.failed_with(ErrorCode::kBusy) || !shared.permit.covers(now())) {
      return next;
    }
  }
  return to_cache(key, shared, issuer.generation());
}

}  // namespace

CachedPermit obtain_permit() {
  PreventCommandIfParallelMode("next_snowflake()");
  // The caller's memory context may last for millions of IDs.
  MemoryContext scratch =
      AllocSetContextCreate(CurrentMemoryContext, "idgen permit", ALLOCSET_SMALL_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  for (Deadline deadline(kLockWait);; MemoryContextReset(scratch)) {
    AcceptInvalidationMessages();
    const auto permit = try_obtain_permit();
    if (permit) {
      MemoryContextSwitchTo(caller);
      MemoryContextDelete(scratch);
      return *permit;
    }
    // Behind another session's flush, a call waits as long as a commit would.
    if (AdvisoryLock::of_database().holder_awaits_disk()) {
      deadline.restart(kLockWait);
    }
    if (!permit.failed_with(ErrorCode::kBusy) || !deadline.sleep()) {
      refuse(permit.error());
    }
  }
}

Result<Layout> layout_for_permit(const Relations& found) {
  const auto layout = try_database_layout();
  const auto in_use =
      layout.failed_with(ErrorCode::kBusy) ? layout_in_use(found.checkpoint) : std::nullopt;
  return in_use ? *in_use : layout;
}

ClockPolicy clock_policy(const WorkerConfig& config, Millis lead) {
  return clock_policy_for(config, settings.max_clock_wait, settings.checkpoint_window, lead);
}

Error clock_error(const Step& step, Worker worker, UnixMs now) {
  const double seconds = static_cast<double>(step.resume_at - now) / 1000;
  switch (step.verdict) {
    case Verdict::kClockBehind:
      return {ErrorCode::kClockMovedBack,
              psprintf("The clock is %.3f s behind the last ID of worker %d, made at %s; "
                       "idgen.max_clock_wait is %d ms.",
                       seconds, worker, time_text(step.resume_at), settings.max_clock_wait)};
    case Verdict::kBeforePermit:
      return {ErrorCode::kCheckpointAhead,
              psprintf("IDs may have been issued up to %s, which is %.3f s ahead of the clock.",
                       time_text(step.resume_at), seconds)};
    default:
      return {ErrorCode::kSequenceExhausted,
              psprintf("Worker %d had no ID left whenever this call looked, last at %s.", worker,
                       time_text(now))};
  }
}

}  // namespace idgen::pg
