#include "pg/keeper/grant.h"

#include "pg/base/clock.h"
#include "pg/base/timestamps.h"
#include "pg/keeper/keeper.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/identity.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

// Long enough for a server with idgen.worker_id to get its number back after a clean restart.
constexpr Millis kGrantWait = 6000;

bool holds_grant_for(const KeeperState& keeper, const PermitKey& terms) {
  const auto& grant = keeper.holder.grant();
  return grant && !keeper.retire && keeper.granted_layout == terms.layout &&
         terms.identity.constraint.allows(terms.layout, grant->worker);
}

bool failed_for(const KeeperState& keeper, const PermitKey& terms) {
  const auto& failure = keeper.failure;
  return failure && failure->constraint == terms.identity.constraint &&
         (failure->layout == terms.layout || failure->code != ErrorCode::kLayoutMismatch);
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

}  // namespace

std::optional<Error> grant_problem(const KeeperState& keeper, const PermitKey& terms, UnixMs now) {
  const auto& grant = keeper.holder.grant();
  if (grant && keeper.granted_layout != terms.layout) {
    return Error{ErrorCode::kLayoutMismatch,
                 psprintf("The registry has the layout \"%s\", and this database \"%s\".",
                          layout_text(keeper.granted_layout), layout_text(terms.layout))};
  }
  // A failure under a number that is being retired says nothing about the next.
  if ((grant && now < grant->until && holds_grant_for(keeper, terms)) || keeper.retire ||
      !keeper.failure || !failed_for(keeper, terms)) {
    return std::nullopt;
  }
  const char* cause = keeper.failure->detail.data();
  return Error{keeper.failure->code,
               grant ? psprintf("The lease ended at %s. %s", time_text(grant->until), cause)
                     : pstrdup(cause)};
}

std::optional<Error> await_grant(const PermitKey& terms, std::optional<Permit>& part) {
  for (Deadline deadline(kGrantWait);;) {
    const UnixMs now = tick_start_at(terms.layout, wall_ms());
    part.reset();
    const KeeperState keeper = with_server_state([&](ServerState& server) {
      KeeperState& shared = server.keeper;
      if (holds_grant_for(shared, terms)) {
        part = shared.holder.hand_out(now, settings.checkpoint_window);
      } else if (!failed_for(shared, terms) || shared.failure->code != ErrorCode::kLayoutMismatch) {
        shared.wanted_layout = terms.layout;
      }
      return shared;
    });

    const bool has_keeper = keeper.pid != 0 || launch_keeper();
    if (part) {
      return std::nullopt;
    }
    if (WorkerConfig current; read_server_identity(current) || current != terms.identity) {
      return Error{ErrorCode::kBusy, "The server's configuration is being reloaded."};
    }
    if (!has_keeper) {
      refuse({ErrorCode::kNoKeeperSlot,
              psprintf("All %d slots of max_worker_processes are in use.", max_worker_processes)});
    }
    const auto problem = grant_problem(keeper, terms, now);
    if (problem && !worth_waiting(keeper, *problem)) {
      refuse(*problem);
    }
    wake(keeper);
    if (!deadline.sleep()) {
      refuse(
          problem.value_or(Error{ErrorCode::kNoLease, "The registry has not answered in time."}));
    }
  }
}

void retire_grant() {
  wake(with_server_state([](ServerState& server) {
    server.keeper.retire = server.keeper.holder.grant().has_value();
    return server.keeper;
  }));
}

}  // namespace idgen::pg
