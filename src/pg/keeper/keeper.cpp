#include "pg/keeper/keeper.h"

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <functional>
#include <utility>

#include "pg/base/clock.h"
#include "pg/keeper/client.h"
#include "pg/keeper/grant.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/clock_watch.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/worker_config.h"

namespace idgen::pg {
namespace {

constexpr const char* kKeeperName = "idgen keeper";
constexpr int kRestartSeconds = 1;
constexpr Millis kLaunchPatience = 3000;
constexpr Millis kShortestPause = 200;
constexpr Millis kLongestRetryPause = 1000;

// A shutdown and pg_terminate_backend() send the same signal; the postmaster's file tells which.
bool server_is_stopping() {
  FILE* file = AllocateFile("postmaster.pid", "r");
  if (file == nullptr) {
    return false;
  }
  std::array<char, MAXPGPATH + 2> line{};
  int number = 0;
  while (number < LOCK_FILE_LINE_PM_STATUS &&
         std::fgets(line.data(), line.size(), file) != nullptr) {
    ++number;
  }
  FreeFile(file);
  return std::strncmp(line.data(), PM_STATUS_STOPPING, std::strlen(PM_STATUS_STOPPING)) == 0;
}

Nonce random_nonce() {
  Nonce nonce;
  if (!pg_strong_random(nonce.data(), nonce.size())) {
    elog(ERROR, "could not generate a random token");
  }
  // Two resumed copies of a virtual machine draw the same random bytes, but not at the same
  // instant.
  const auto instant = std::bit_cast<std::array<std::uint8_t, 8>>(monotonic_ns());
  std::transform(instant.begin(), instant.end(), nonce.begin(), nonce.begin(), std::bit_xor{});
  return nonce;
}

void unregister_keeper(int exit_code, Datum /*argument*/) {
  Shared<KeeperState>::with([&](KeeperState& keeper) {
    keeper.pid = 0;
    // The postmaster restarts a keeper that did not end by itself.
    keeper.launch_after = exit_code == 0 ? 0 : monotonic_ms() + kLaunchPatience;
  });
}

// False if there is a keeper already, or if a crash has wiped the demand for one.
bool register_keeper() {
  const bool taken = Shared<KeeperState>::with([](KeeperState& keeper) {
    if (keeper.pid != 0 || !keeper.wanted_layout) {
      return false;
    }
    keeper.pid = MyProcPid;
    keeper.latch = MyLatch;
    keeper.failure.reset();
    return true;
  });
  if (taken) {
    before_shmem_exit(unregister_keeper, 0);
  }
  return taken;
}

// What must outlive the process is in shared memory, so a restarted keeper carries on.
class Keeper {
 public:
  // Returns the process's exit code.
  int run() {
    MemoryContext round =
        AllocSetContextCreate(TopMemoryContext, kKeeperName, ALLOCSET_SMALL_SIZES);
    MemoryContextSwitchTo(round);
    while (ShutdownRequestPending == 0) {
      if (std::exchange(ConfigReloadPending, 0) != 0) {
        ProcessConfigFile(PGC_SIGHUP);
        due_at_ = 0;
      }
      if (const auto config = server_worker_config(); !config) {
        alert(config.error());
      } else if (config->uses_registry) {
        keep_lease(config->constraint);
      } else {
        release();
        return 0;
      }
      watch_clock();
      MemoryContextReset(round);
      sleep();
    }
    if (server_is_stopping()) {
      Shared<KeeperState>::with([](KeeperState& keeper) { keeper.wanted_layout.reset(); });
      release();
      return 0;
    }
    return 1;
  }

 private:
  void sleep() const {
    const Millis pause = std::clamp<Millis>(due_at_ - monotonic_ms(), kShortestPause, 1000);
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, pause, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
  }

  void keep_lease(const WorkerConstraint& constraint) {
    if (client_.point_at(server_registry())) {
      Shared<KeeperState>::with([](KeeperState& keeper) { keeper.failure.reset(); });
    }
    const KeeperState state = Shared<KeeperState>::with([](KeeperState& keeper) { return keeper; });
    const auto& grant = state.holder.grant();
    if (grant && (state.retire || !constraint.allows(state.granted_layout, grant->worker))) {
      release();
      due_at_ = 0;
    }
    const Layout layout = grant ? state.granted_layout : state.wanted_layout.value_or(Layout{});

    // A pause of the machine, or a step of the clock, can end the grant ahead of the schedule.
    const bool overtaken = !state.failure && grant && wall_ms() >= grant->until &&
                           monotonic_ms() >= asked_at_ + kShortestPause;
    if ((monotonic_ms() >= due_at_ || overtaken) && constraint.range_in(layout)) {
      ask({layout, constraint, settings.lease_ttl});
    }
  }

  void ask(const LeaseRequest& terms) {
    const Nonce random = random_nonce();
    const Request request = Shared<KeeperState>::with(
        [&](KeeperState& keeper) { return keeper.holder.next_request(random); });
    asked_at_ = monotonic_ms();
    LeaseRequest asked = terms;
    const bool reclaiming = request.kind == Request::Kind::kClaim && lost_number_ &&
                            !terms.constraint.worker_id &&
                            terms.constraint.allows(terms.layout, *lost_number_);
    if (reclaiming) {
      asked.constraint.worker_id = lost_number_;
    }
    const Reply reply = client_.send(request, asked);
    if (reply.clock_offset_ns) {
      note_registry_offset(*reply.clock_offset_ns);
    }
    if (!reply.problem) {
      accept(reply.grant, terms);
    } else if (reply.problem->code == ErrorCode::kLeaseLost) {
      alert(*reply.problem);
      Shared<KeeperState>::with([](KeeperState& keeper) { keeper.holder.lose(); });
      lost_number_ = request.held.worker;
      due_at_ = 0;
    } else if (reclaiming && reply.problem->code == ErrorCode::kNoFreeWorker) {
      lost_number_.reset();
      due_at_ = 0;
    } else if (ShutdownRequestPending == 0) {
      fail(*reply.problem, terms);
    }
  }

  void accept(const Permit& grant, const LeaseRequest& terms) {
    const bool had_failed = Shared<KeeperState>::with([&](KeeperState& keeper) {
      keeper.holder.accept(grant);
      keeper.granted_layout = terms.layout;
      return std::exchange(keeper.failure, std::nullopt).has_value();
    });
    if (had_failed) {
      alert(Alert::kLeaseRestored,
            psprintf("The registry has granted worker number %d.", grant.worker));
    }
    // The registry may grant less than was asked for, or repeat an old answer.
    const Millis left = std::min(terms.ttl, grant.until - wall_ms());
    due_at_ = monotonic_ms() + std::max(renewal_interval(left), kShortestPause);
    retry_pause_ = kShortestPause;
    lost_number_.reset();
  }

  void fail(const Error& problem, const LeaseRequest& terms) {
    KeeperFailure failure{problem.code, {}, terms.layout, terms.constraint, asked_at_};
    copy_text(failure.detail, problem.detail);
    Shared<KeeperState>::with([&](KeeperState& keeper) {
      const auto& earlier = keeper.failure;
      if (earlier && earlier->constraint == terms.constraint) {
        failure.since = earlier->since;
      }
      keeper.failure = failure;
    });
    alert(Alert::kRegistryFailure, psprintf("%s: %s", kind_of(problem.code).name, problem.detail));
    due_at_ = monotonic_ms() + retry_pause_;
    retry_pause_ = std::min(2 * retry_pause_, kLongestRetryPause);
  }

  // One try. If it fails, the lease runs out by itself.
  void release() {
    const auto request = Shared<KeeperState>::with([](KeeperState& keeper) {
      keeper.retire = false;
      keeper.failure.reset();
      return keeper.holder.surrender();
    });
    if (request) {
      client_.send(*request, {});
    }
  }

  RegistryClient client_;
  // Asked for first. A registry that was replaced by an empty one would otherwise give this server
  // the lowest number, under which another server is still issuing.
  std::optional<Worker> lost_number_;
  Millis asked_at_ = 0;  // monotonic, like the next
  Millis due_at_ = 0;
  Millis retry_pause_ = kShortestPause;
};

}  // namespace

bool launch_keeper() {
  const bool our_turn = Shared<KeeperState>::with([](KeeperState& keeper) {
    if (keeper.pid != 0 || monotonic_ms() < keeper.launch_after) {
      return false;
    }
    keeper.launch_after = monotonic_ms() + kLaunchPatience;
    return true;
  });
  if (!our_turn) {
    return true;
  }
  BackgroundWorker worker = background_worker(kKeeperName, "idgen_keeper_main");
  worker.bgw_flags |= BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_ConsistentState;
  worker.bgw_restart_time = kRestartSeconds;
  if (RegisterDynamicBackgroundWorker(&worker, nullptr)) {
    return true;
  }
  Shared<KeeperState>::with([](KeeperState& keeper) { keeper.launch_after = 0; });
  return false;
}

extern "C" PGDLLEXPORT void idgen_keeper_main(Datum /*argument*/) {
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  BackgroundWorkerUnblockSignals();
  // To no database: it shows in pg_stat_activity, and holds up no DROP DATABASE.
  BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
  proc_exit(register_keeper() ? Keeper().run() : 0);
}

}  // namespace idgen::pg
