// idgen.status and idgen.healthy(). They claim nothing, wait for no lock, and report a fault
// instead of raising it.
#include <algorithm>
#include <limits>

#include "pg/base/clock.h"
#include "pg/base/row_builder.h"
#include "pg/generator/clock_problem.h"
#include "pg/generator/local_lease.h"
#include "pg/keeper/grant.h"
#include "pg/runtime/clock_watch.h"
#include "pg/runtime/identity.h"
#include "pg/storage/checkpoint.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_life.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

std::optional<std::int64_t> microseconds(std::optional<Millis> length) {
  constexpr Millis kLongest = std::numeric_limits<std::int64_t>::max() / 1000;
  return length ? std::optional{std::clamp(*length, -kLongest, kLongest) * 1000} : std::nullopt;
}

class Status {
 public:
  Status() {
    note(read_server_identity(terms_.identity));
    identity_known_ = !problem_;
    if (const auto found = find_relations(); !note(found)) {
      inspect_database(*found);
    }
  }

  [[nodiscard]] bool healthy() const { return complaint() == nullptr; }

  [[nodiscard]] Datum row(FunctionCallInfo call) const {
    const DatabaseState& database = database_state();
    return RowBuilder()
        .integer(worker_)
        .text(state())
        .boolean(healthy())
        .text(complaint())
        .datum(layout_known_ ? std::optional{layout_datum(terms_.layout)} : std::nullopt)
        .timestamp(layout_known_ ? std::optional{terms_.layout.end()} : std::nullopt)
        .text(lease_source())
        .interval(microseconds(lease_left_))
        .interval(microseconds(checkpoint_lead_))
        .interval(clock_.drift_ns ? std::optional{*clock_.drift_ns / 1000} : std::nullopt)
        .bigint(clock_.jumps)
        .bigint(database.clock_waits)
        .bigint(database.sequence_waits)
        .bigint(database.refusals)
        .integer(keeper_.pid != 0 ? std::optional{keeper_.pid} : std::nullopt)
        .as_result(call);
  }

 private:
  // Keeps the first problem. True if this is one.
  bool note(const std::optional<Error>& problem) {
    if (!problem_) {
      problem_ = problem;
    }
    return problem.has_value();
  }

  template <typename T>
  bool note(const Result<T>& result) {
    return !result && note(std::optional{result.error()});
  }

  void inspect_database(const Relations& found) {
    terms_.checkpoint = found.checkpoint;
    const UnixMs stored = read_checkpoint(found);
    inspect_locks(found);
    const auto in_use = layout_in_use(published_, found.checkpoint);
    const auto layout = try_database_layout();
    if (layout.failed_with(ErrorCode::kBusy) && in_use) {
      terms_.layout = *in_use;
    } else if (note(layout)) {
      return;
    } else {
      terms_.layout = *layout;
    }
    layout_known_ = true;
    note(check_frozen_layout(found, terms_.layout));
    note(placement_problem(terms_.identity.constraint, terms_.layout));
    note(life_problem(terms_.layout, wall_ms()));

    Permit permit{.worker = kNoWorker, .from = 0, .until = std::numeric_limits<UnixMs>::max()};
    if (published_ && published_->terms == terms_) {
      permit.worker = published_->offer.permit.worker;
      permit.from = published_->offer.permit.from;
    }
    if (!RecoveryInProgress() && (!published_ || stored > published_->checkpoint)) {
      permit.from = std::max(permit.from, stored);
    }
    permit.from = std::max(permit.from, inspect_leases(found));
    if (terms_.identity.uses_registry) {
      permit.worker = inspect_grant();
    }
    inspect_clock(permit);
  }

  // With the mode that a call needs, which ALTER SEQUENCE blocks too.
  void inspect_locks(const Relations& found) {
    for (const Oid oid :
         {found.checkpoint, found.spare_checkpoint, found.seal_epoch, found.seal_shape}) {
      if (Relation sequence = try_open(oid, RowExclusiveLock)) {
        relation_close(sequence, RowExclusiveLock);
      } else {
        note(Error{ErrorCode::kBusy, "A sequence in schema idgen is locked."});
      }
    }
  }

  UnixMs read_checkpoint(const Relations& found) {
    const auto sequences =
        SequencePair::try_open(found.checkpoint, found.spare_checkpoint, AccessShareLock);
    if (!sequences) {
      return 0;
    }
    const UnixMs stored = note(sequences->check_logged()) ? 0 : Checkpoint(*sequences).read();
    sequences->close();
    if (stored > 1) {
      checkpoint_lead_ = stored - wall_ms();
    }
    return stored;
  }

  // Returns the end of the bar on the number that the next call would take, or zero.
  UnixMs inspect_leases(const Relations& found) {
    Relation leases = try_open(found.lease, RowExclusiveLock);
    if (leases == nullptr) {
      // Calls go on under the number that they have.
      if (!published_ || published_->terms != terms_) {
        note(Error{ErrorCode::kBusy, "idgen.lease is locked."});
      }
      return 0;
    }
    LocalLease lease{};
    if (problem_ || terms_.identity.uses_registry || RecoveryInProgress()) {
      note(check_lease_table(leases));
    } else {
      note(preview_local_lease(leases, terms_, wall_ms(), lease));
    }
    table_close(leases, RowExclusiveLock);
    return lease.not_before;
  }

  Worker inspect_grant() {
    const UnixMs now = wall_ms();
    note(grant_problem(keeper_, terms_, now));
    const auto& grant = keeper_.holder.grant();
    if (!grant) {
      return kNoWorker;
    }
    lease_left_ = std::max<Millis>(grant->until - now, 0);
    if (lease_left_ == 0) {
      note(Error{ErrorCode::kNoLease, psprintf("The lease ended at %s.", time_text(grant->until))});
    }
    return grant->worker;
  }

  // Asks the generator's own rules what the next call would meet.
  void inspect_clock(const Permit& permit) {
    Counter word = 0;
    if (permit.worker != kNoWorker) {
      worker_ = permit.worker;
      word = counter_of(terms_.layout, permit.worker);
    }
    const UnixMs now = wall_ms();
    if (problem_) {
      return;
    }
    const Step step = plan_step(terms_.layout, permit, word, now, 1);
    if (!clock_policy(terms_.identity).waits_for(terms_.layout, step, now)) {
      note(clock_problem(step, permit.worker, now));
    }
  }

  [[nodiscard]] bool is_mute_standby() const {
    return identity_known_ && !terms_.identity.uses_registry && RecoveryInProgress();
  }

  [[nodiscard]] const char* state() const {
    if (problem_) {
      return kind_of(problem_->code).name;
    }
    if (is_mute_standby()) {
      return "standby";
    }
    return worker_ ? "ready" : "idle";
  }

  // Why calls should go elsewhere: they fail, or may soon. Null if all is well.
  [[nodiscard]] const char* complaint() const {
    if (problem_) {
      return problem_->detail;
    }
    if (is_mute_standby()) {
      return "A standby issues IDs only with a registry.";
    }
    if (keeper_.failure && lease_left_ && *lease_left_ < settings.lease_ttl / 3) {
      return psprintf("The lease is about to end. %s", keeper_.failure->detail.data());
    }
    if (clock_.jumped_lately) {
      return "The clock was stepped within the last minute.";
    }
    return clock_.drifting ? "The clock's drift exceeds idgen.drift_warning." : nullptr;
  }

  [[nodiscard]] const char* lease_source() const {
    if (!identity_known_) {
      return nullptr;
    }
    return source_name(terms_.identity.uses_registry ? LeaseSource::kRegistry
                                                     : local_source(terms_.identity.constraint));
  }

  ClockHealth clock_ = watch_clock();
  KeeperState keeper_ = with_server_state([](ServerState& server) { return server.keeper; });
  std::optional<Published> published_ = published_offer();
  PermitKey terms_{};
  bool identity_known_ = false;
  bool layout_known_ = false;
  std::optional<Error> problem_;
  std::optional<Worker> worker_;
  std::optional<Millis> lease_left_;
  std::optional<Millis> checkpoint_lead_;
};

}  // namespace

IDGEN_SQL_FUNCTION(idgen_current_status) { return Status().row(fcinfo); }

IDGEN_SQL_FUNCTION(idgen_healthy) { PG_RETURN_BOOL(Status().healthy()); }

}  // namespace idgen::pg
