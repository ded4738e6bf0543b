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
#include "pg/runtime/alerts.h"
#include "pg/runtime/clock_watch.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/shared_memory.h"
#include "pg/runtime/worker_config.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

constexpr const char* kKeeperName = "idgen keeper";
constexpr int kRestartSeconds = 1;
constexpr Millis kLaunchPatience = 3000;

// It outlasts the process, so a keeper that is restarted carries on with the lease.
struct KeeperState {
  static constexpr const char* kName = "keeper";

  Keeper keeper;
  Text failure;  // the detail of the last request that failed
  int pid;
  Latch* latch;
  Millis launch_after;  // monotonic; until then a process may be on its way

  void wake() const {
    if (pid != 0) {
      SetLatch(latch);
    }
  }
};

using SharedKeeper = Shared<KeeperState>;

Keeper::Clocks read_clocks() { return {wall_ms(), monotonic_ms()}; }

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
  SharedKeeper::with([&](KeeperState& state) {
    state.pid = 0;
    // The postmaster restarts a keeper that did not end by itself.
    state.launch_after = exit_code == 0 ? 0 : monotonic_ms() + kLaunchPatience;
  });
}

// False if there is a keeper already, or if a crash has wiped the demand for one.
bool register_keeper() {
  const bool registered = SharedKeeper::with([](KeeperState& state) {
    if (state.pid != 0 || state.keeper.state() == Keeper::State::kIdle) {
      return false;
    }
    state.pid = MyProcPid;
    state.latch = MyLatch;
    state.keeper.hurry(true);
    return true;
  });
  if (registered) {
    before_shmem_exit(unregister_keeper, 0);
  }
  return registered;
}

// Sends the request that is due, and takes in the reply. False if none is due.
bool send_due_request(RegistryClient& client, const WorkerConstraint& constraint) {
  const Nonce random = random_nonce();
  const auto request = SharedKeeper::with([&](KeeperState& state) {
    return state.keeper.poll(constraint, settings.lease_ttl, read_clocks(), random);
  });
  if (!request) {
    return false;
  }
  const Reply reply = client.send(*request);
  if (request->kind == LeaseRequest::Kind::kRelease ||
      (ShutdownRequestPending != 0 && !reply.lease)) {
    return true;
  }
  const Keeper::Event event = SharedKeeper::with([&](KeeperState& state) {
    if (!reply.lease) {
      copy_text(state.failure, reply.lease.error().detail);
    }
    return state.keeper.on_reply(reply.lease, read_clocks(), reply.registry_layout);
  });
  if (event == Keeper::Event::kRestored) {
    alert(alerts::kLeaseRestored,
          psprintf("The registry has granted worker number %d.", reply.lease->worker));
  } else if (event == Keeper::Event::kLost) {
    alert(reply.lease.error());
  } else if (event == Keeper::Event::kFailed) {
    const Error error = reply.lease.error();
    alert(alerts::kRegistryFailure, psprintf("%s: %s", kind_of(error.code).name, error.detail));
  }
  return true;
}

void sleep_until_due() {
  const Millis due_at =
      SharedKeeper::with([](KeeperState& state) { return state.keeper.due_at(); });
  WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
            std::clamp<Millis>(due_at - monotonic_ms(), 200, 1000), PG_WAIT_EXTENSION);
  ResetLatch(MyLatch);
  CHECK_FOR_INTERRUPTS();
}

// Returns the process's exit code.
int run_keeper() {
  MemoryContext round = AllocSetContextCreate(TopMemoryContext, kKeeperName, ALLOCSET_SMALL_SIZES);
  MemoryContextSwitchTo(round);
  RegistryClient client;
  for (; ShutdownRequestPending == 0; MemoryContextReset(round)) {
    const bool reloaded = std::exchange(ConfigReloadPending, 0) != 0;
    if (reloaded) {
      ProcessConfigFile(PGC_SIGHUP);
    }
    watch_clock();
    const auto config = server_worker_config();
    if (!config) {
      alert(config.error());
    } else if (!config->uses_registry) {
      break;
    } else if (const bool moved = client.point_at(server_registry()); moved || reloaded) {
      SharedKeeper::with([&](KeeperState& state) { state.keeper.hurry(moved); });
    }
    if (!config || !send_due_request(client, config->constraint)) {
      sleep_until_due();
    }
  }
  if (ShutdownRequestPending != 0 && !server_is_stopping()) {
    return 1;
  }
  if (const auto release = SharedKeeper::with([](auto& state) { return state.keeper.stop(); })) {
    client.send(*release);
  }
  return 0;
}

// Starts a keeper, unless one runs or is on its way. False if no worker slot is free.
bool launch_keeper() {
  const bool our_turn = SharedKeeper::with([](KeeperState& state) {
    if (state.pid != 0 || monotonic_ms() < state.launch_after) {
      return false;
    }
    state.launch_after = monotonic_ms() + kLaunchPatience;
    return true;
  });
  BackgroundWorker keeper =
      describe_worker(kKeeperName, "idgen_keeper_main", BGWORKER_BACKEND_DATABASE_CONNECTION,
                      BgWorkerStart_ConsistentState);
  keeper.bgw_restart_time = kRestartSeconds;
  if (!our_turn || RegisterDynamicBackgroundWorker(&keeper, nullptr)) {
    return true;
  }
  SharedKeeper::with([](KeeperState& state) { state.launch_after = 0; });
  return false;
}

// Puts into words why such a call gets no lease, if the keeper knows a reason.
Result<> check_lease(const KeeperState& state, const Layout& layout,
                     const WorkerConstraint& constraint, UnixMs now) {
  const auto code = state.keeper.failure_for(layout, constraint, now);
  if (!code) {
    return {};
  }
  if (const auto& theirs = state.keeper.registry_layout();
      code == ErrorCode::kLayoutMismatch && theirs) {
    return Error{*code, psprintf("The registry has the layout \"%s\", and this database \"%s\".",
                                 layout_text(*theirs), layout_text(layout))};
  }
  const auto lease = state.keeper.lease();
  const char* cause = state.failure.data();
  return Error{*code, lease ? psprintf("The lease ended at %s. %s", time_text(lease->until), cause)
                            : pstrdup(cause)};
}

}  // namespace

extern "C" PGDLLEXPORT void idgen_keeper_main(Datum /*argument*/) {
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  BackgroundWorkerUnblockSignals();
  // To no database: it shows in pg_stat_activity, and holds up no DROP DATABASE.
  BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
  proc_exit(register_keeper() ? run_keeper() : 0);
}

Result<Lease> take_lease(const Layout& layout, const WorkerConfig& config, Millis window) {
  for (Deadline deadline(kLeaseWait);;) {
    const UnixMs now = tick_start_at(layout, wall_ms());
    const auto [part, state] = SharedKeeper::with([&](KeeperState& shared) {
      const auto taken = shared.keeper.take(layout, config.constraint, now, window);
      return std::pair(taken, shared);
    });
    const bool has_keeper = state.pid != 0 || launch_keeper();
    if (part) {
      return *part;
    }
    if (const auto current = server_worker_config(); !current || *current != config) {
      return Error{ErrorCode::kBusy, "The server's configuration is being reloaded."};
    }
    if (!has_keeper && !reader_may_hold_slot()) {
      return Error{
          ErrorCode::kNoKeeperSlot,
          psprintf("All %d slots of max_worker_processes are in use.", max_worker_processes)};
    }
    const auto hope = check_lease(state, layout, config.constraint, now);
    if (!hope && !state.keeper.worth_waiting(hope.error().code, monotonic_ms())) {
      return hope.error();
    }
    state.wake();
    if (!deadline.sleep()) {
      return hope ? Error{ErrorCode::kNoLease, "The registry has not answered in time."}
                  : hope.error();
    }
  }
}

KeeperStatus keeper_status(const Layout& layout, const WorkerConstraint& constraint) {
  const KeeperState state = SharedKeeper::with([](KeeperState& shared) { return shared; });
  return {state.pid, state.keeper.lease(), check_lease(state, layout, constraint, wall_ms()),
          state.keeper.failing() ? pstrdup(state.failure.data()) : nullptr};
}

void retire_lease() {
  SharedKeeper::with([](KeeperState& state) {
    state.keeper.retire();
    state.wake();
  });
}

}  // namespace idgen::pg
