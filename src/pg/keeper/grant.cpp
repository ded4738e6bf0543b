#include "pg/keeper/grant.h"

#include "pg/base/clock.h"
#include "pg/base/timestamps.h"
#include "pg/keeper/keeper.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/worker_config.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

// Long enough for a server with idgen.worker_id to get its number back after a clean restart.
constexpr Millis kGrantWait = 6000;

bool holds_grant_for(const KeeperState& keeper, const Layout& layout,
                     const WorkerConstraint& constraint) {
  const auto& grant = keeper.holder.grant();
  return grant && !keeper.retire && keeper.granted_layout == layout &&
         constraint.allows(layout, grant->worker);
}

bool failed_for(const KeeperState& keeper, const Layout& layout,
                const WorkerConstraint& constraint) {
  const auto& failure = keeper.failure;
  return failure && failure->constraint == constraint &&
         (failure->layout == layout || failure->code != ErrorCode::kLayoutMismatch);
}

// Callers sit out the start of a fault that may pass, and fail at once when it has lasted.
bool worth_waiting(const KeeperState& keeper, const Error& problem) {
  const bool may_pass = problem.code == ErrorCode::kNoLease ||
                        problem.code == ErrorCode::kNoFreeWorker ||
                        problem.code == ErrorCode::kRegistryRecovering;
  return may_pass && keeper.failure && monotonic_ms() - keeper.failure->since < kGrantWait;
}

void wake(const KeeperState& keeper) {
  if (keeper.pid != 0) {
    SetLatch(keeper.latch);
  }
}

std::optional<Error> grant_problem(const KeeperState& keeper, const Layout& layout,
                                   const WorkerConstraint& constraint, UnixMs now) {
  const auto& grant = keeper.holder.grant();
  if (grant && keeper.granted_layout != layout) {
    return Error{ErrorCode::kLayoutMismatch,
                 psprintf("The registry has the layout \"%s\", and this database \"%s\".",
                          layout_text(keeper.granted_layout), layout_text(layout))};
  }
  // A failure under a number that is being retired says nothing about the next.
  if ((grant && now < grant->until && holds_grant_for(keeper, layout, constraint)) ||
      keeper.retire || !keeper.failure || !failed_for(keeper, layout, constraint)) {
    return std::nullopt;
  }
  const char* cause = keeper.failure->detail.data();
  return Error{keeper.failure->code,
               grant ? psprintf("The lease ended at %s. %s", time_text(grant->until), cause)
                     : pstrdup(cause)};
}

}  // namespace

KeeperStatus keeper_status(const Layout& layout, const WorkerConstraint& constraint) {
  const KeeperState keeper = Shared<KeeperState>::with([](KeeperState& shared) { return shared; });
  const auto problem = grant_problem(keeper, layout, constraint, wall_ms());
  return {keeper.pid, keeper.holder.grant(), problem ? *problem : Result<>{},
          keeper.failure ? pstrdup(keeper.failure->detail.data()) : nullptr};
}

Result<Permit> take_lease(const Layout& layout, const WorkerConfig& config, Millis window) {
  const WorkerConstraint& constraint = config.constraint;
  for (Deadline deadline(kGrantWait);;) {
    const UnixMs now = tick_start_at(layout, wall_ms());
    std::optional<Permit> part;
    const KeeperState keeper = Shared<KeeperState>::with([&](KeeperState& shared) {
      if (holds_grant_for(shared, layout, constraint)) {
        part = shared.holder.hand_out(now, window);
      } else if (!failed_for(shared, layout, constraint) ||
                 shared.failure->code != ErrorCode::kLayoutMismatch) {
        shared.wanted_layout = layout;
      }
      return shared;
    });

    const bool has_keeper = keeper.pid != 0 || launch_keeper();
    if (part) {
      return *part;
    }
    if (const auto current = server_worker_config(); !current || *current != config) {
      return Error{ErrorCode::kBusy, "The server's configuration is being reloaded."};
    }
    if (!has_keeper) {
      return (Error{
          ErrorCode::kNoKeeperSlot,
          psprintf("All %d slots of max_worker_processes are in use.", max_worker_processes)});
    }
    const auto problem = grant_problem(keeper, layout, constraint, now);
    if (problem && !worth_waiting(keeper, *problem)) {
      return (*problem);
    }
    wake(keeper);
    if (!deadline.sleep()) {
      return (
          problem.value_or(Error{ErrorCode::kNoLease, "The registry has not answered in time."}));
    }
  }
}

void retire_lease() {
  wake(Shared<KeeperState>::with([](KeeperState& shared) {
    shared.retire = shared.holder.grant().has_value();
    return shared;
  }));
}

}  // namespace idgen::pg
