// idgen.status and idgen.healthy(). They claim nothing, wait for no lock, and report a fault
// instead of raising it.
#include <algorithm>
#include <limits>

#include "pg/base/row_builder.h"
#include "pg/generator/database_state.h"
#include "pg/generator/database_store.h"
#include "pg/generator/permit.h"
#include "pg/keeper/keeper.h"
#include "pg/runtime/clock_watch.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/worker_config.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/lease_table.h"
#include "pg/types/layout_errors.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

std::optional<std::int64_t> microseconds(std::optional<Millis> length) {
  constexpr Millis kLongest = std::numeric_limits<std::int64_t>::max() / 1000;
  return length ? std::optional{std::clamp(*length, -kLongest, kLongest) * 1000} : std::nullopt;
}

// Takes the steps of a call without their writes, and goes on after an error to fill in the row.
class Status {
 public:
  Status() {
    passes(config_);
    if (const auto found = find_relations(); passes(found)) {
      inspect_database(*found);
    }
  }

  [[nodiscard]] bool healthy() const { return complaint() == nullptr; }

  [[nodiscard]] Datum row(FunctionCallInfo call) const {
    const CallCounts& counts = call_counts();
    return RowBuilder()
        .integer(worker_)
        .text(state())
        .boolean(healthy())
        .text(complaint())
        .datum(layout_ ? std::optional{layout_datum(*layout_)} : std::nullopt)
        .timestamp(layout_ ? std::optional{layout_->end()} : std::nullopt)
        .text(config_ ? source_name(lease_source(*config_)) : nullptr)
        .interval(microseconds(lease_left_))
        .interval(microseconds(checkpoint_lead_))
        .interval(clock_.drift_ns ? std::optional{*clock_.drift_ns / 1000} : std::nullopt)
        .bigint(clock_.jumps)
        .bigint(counts.clock_waits)
        .bigint(counts.sequence_waits)
        .bigint(counts.refusals)
        .integer(keeper_.pid != 0 ? std::optional{keeper_.pid} : std::nullopt)
        .as_result(call);
  }

 private:
  // Keeps the first error.
  void fail(const Error& error) { next_call_ = next_call_ ? error : next_call_; }

  template <typename T>
  bool passes(const Result<T>& result) {
    if (!result) {
      fail(result.error());
    }
    return static_cast<bool>(result);
  }

  void inspect_database(const Relations& found) {
    const auto layout = layout_for_permit(found);
    if (passes(layout)) {
      layout_ = *layout;
    }
    const PermitKey key{found.checkpoint, layout_.value_or(Layout{}), config_.value_or({})};
    PermitRequest request{key, std::nullopt, settings.checkpoint_window};
    keeper_ = keeper_status(key.layout, key.config.constraint);
    if (layout_) {
      passes(check_freezable(found, key.layout));
      passes(check_constraint(key.config.constraint, key.layout));
      passes(check_layout_life(key.layout, wall_ms()));
      if (key.config.uses_registry) {
        request.granted = inspect_lease();
      } else if (const auto current = issuer_.current(key)) {
        worker_ = current->permit.worker;
      }
    }
    if (const auto opened = DatabaseStore::try_open(found, key); passes(opened)) {
      DatabaseStore store = *opened;
      inspect_store(store, request);
      store.close();
    }
  }

  // With the lock that a call needs, which ALTER SEQUENCE blocks too.
  static Result<> check_freezable(const Relations& found, const Layout& layout) {
    IDGEN_TRY(SequencePair::try_open(found.frozen_epoch, found.frozen_shape, RowExclusiveLock))
        .close();
    return check_frozen_layout(found, layout);
  }

  // A lease that has not been asked for yet sets no limit.
  Lease inspect_lease() {
    Lease granted{.until = std::numeric_limits<UnixMs>::max()};
    passes(keeper_.next_call);
    if (const auto& lease = keeper_.lease) {
      worker_ = granted.worker = lease->worker;
      lease_left_ = std::max<Millis>(lease->until - wall_ms(), 0);
      if (lease_left_ == 0) {
        fail({ErrorCode::kNoLease, psprintf("The lease ended at %s.", time_text(lease->until))});
      }
    }
    return granted;
  }

  void inspect_store(DatabaseStore& store, const PermitRequest& request) {
    if (!passes(store.check())) {
      return;
    }
    if (const UnixMs stored = read_checkpoint(store); stored > 1) {
      checkpoint_lead_ = stored - wall_ms();
    }
    if (!next_call_ || is_mute_standby()) {
      return;
    }
    const auto next = issuer_.preview(store, request);
    if (!passes(next)) {
      return;
    }
    const Layout& layout = request.key.layout;
    const Counter counter = read_counter(layout, next->permit.worker);
    const UnixMs now = wall_ms();
    const Step step = plan_step(layout, next->permit, counter, now, 1);
    if (!clock_policy(*config_, next->lead).waits_for(layout, step, now)) {
      fail(clock_error(step, next->permit.worker, now));
    }
  }

  [[nodiscard]] bool is_mute_standby() const {
    return config_ && !config_->uses_registry && RecoveryInProgress();
  }

  [[nodiscard]] const char* state() const {
    if (!next_call_) {
      return kind_of(next_call_.error().code).name;
    }
    if (is_mute_standby()) {
      return "standby";
    }
    return worker_ ? "ready" : "idle";
  }

  // Why calls should go elsewhere: they fail, or may soon. Null if all is well.
  [[nodiscard]] const char* complaint() const {
    if (!next_call_) {
      return next_call_.error().detail;
    }
    if (is_mute_standby()) {
      return "A standby issues IDs only with a registry.";
    }
    if (keeper_.failure != nullptr && lease_left_ && *lease_left_ < settings.lease_ttl / 3) {
      return psprintf("The lease is about to end. %s", keeper_.failure);
    }
    if (clock_.jumped_lately) {
      return "The clock was stepped within the last minute.";
    }
    return clock_.drifting ? "The clock's drift exceeds idgen.drift_warning." : nullptr;
  }

  ClockHealth clock_ = watch_clock();
  Result<WorkerConfig> config_ = server_worker_config();
  PermitIssuer issuer_ = read_issuer();
  KeeperStatus keeper_{};
  Result<> next_call_;
  std::optional<Layout> layout_;
  std::optional<Worker> worker_;
  std::optional<Millis> lease_left_;
  std::optional<Millis> checkpoint_lead_;
};

}  // namespace

IDGEN_SQL_FUNCTION(idgen_current_status) { return Status().row(fcinfo); }

IDGEN_SQL_FUNCTION(idgen_healthy) { PG_RETURN_BOOL(Status().healthy()); }

}  // namespace idgen::pg
