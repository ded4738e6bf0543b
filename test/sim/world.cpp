#include "sim/world.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "sim/registry_node.h"
#include "sim/server.h"

namespace idgen::sim {
namespace {

constexpr int kTurns = 1000;
constexpr std::size_t kMaxServers = 4;
constexpr Millis kYear = 365LL * 24 * 3600 * 1000;

// Long ticks and few bits, so that two generators on one number soon meet.
State random_state(std::uint64_t seed) {
  Rng rng(seed);
  const Settings settings{.layout = {.tick_ms = rng.one_of<std::int16_t>({1, 10, 100, 250, 1000}),
                                     .worker_bits = rng.one_of<std::uint8_t>({2, 3, 4, 6}),
                                     .sequence_bits = rng.one_of<std::uint8_t>({0, 1, 3}),
                                     .datacenter_bits = 1,
                                     .order = rng.one_of({FieldOrder::kTimeWorkerSequence,
                                                          FieldOrder::kTimeSequenceWorker})},
                          .window = rng.one_of<Millis>({10, 300, 1000, 4000}),
                          .max_clock_wait = rng.one_of<Millis>({0, 100, 2000}),
                          .ttl = rng.one_of<Millis>({5000, 5000, 12'000}),
                          .synchronous_registry = rng.one_in(4)};
  return {rng, settings, Checker(settings.layout), settings.layout.epoch + kYear};
}

class World {
 public:
  World(Leases leases, std::uint64_t seed)
      : state_(random_state(seed)), registry_(state_), leases_(leases) {
    state_.stall = [this](Millis duration) { stall(duration); };
    servers_.reserve(kMaxServers);
    for (auto count = rng().between(1, 3); count > 0; --count) {
      const bool uses_registry = wants_registry();
      servers_.emplace_back(state_, uses_registry, rng().between(1, 2));
    }
  }

  Report run() {
    suffer_faults();
    recover();
    report_.violation = state_.checker.violation();
    report_.ids = static_cast<std::int64_t>(state_.checker.ids());
    report_.draws = state_.checker.draws();
    return report_;
  }

 private:
  using Fault = void (World::*)(Server&);

  // Each schedule has only some kinds of fault, so that rare combinations get their turn.
  std::vector<Fault> choose_faults() {
    std::vector<Fault> faults{&World::step_clock};
    for (const Fault fault : {&World::step_clock,
                              &World::jump_clock,
                              &World::drift_clock,
                              &World::correct_clock,
                              &World::step_all_clocks,
                              &World::pause,
                              &World::suspend_backend,
                              &World::cancel_call,
                              &World::crash,
                              &World::restart,
                              &World::reload,
                              &World::retire,
                              &World::slow_disk,
                              &World::interrupt_writes,
                              &World::lower_checkpoint,
                              &World::reset_checkpoints,
                              &World::delete_lease_rows,
                              &World::lock_lease_table,
                              &World::terminate_keeper,
                              &World::ask_for_other_layout,
                              &World::promote_two_standbys,
                              &World::add_standby,
                              &World::clone_disk,
                              &World::restore_dump,
                              &World::resume_twin,
                              &World::use_registry_database,
                              &World::spoil_network,
                              &World::cut_off_registry,
                              &World::fail_registry_over,
                              &World::restore_registry,
                              &World::empty_registry,
                              &World::jump_registry_clock}) {
      faults.insert(faults.end(), rng().one_of({0, 0, 0, 1, 3}), fault);
    }
    return faults;
  }

  void suffer_faults() {
    const std::vector<Fault> faults = choose_faults();
    const auto turns_per_fault = rng().one_of<std::size_t>({8, 25, 80});
    const auto stride = rng().one_of<Millis>({30, 300, 1000});
    for (int turn = 0; turn < kTurns && state_.checker.violation().empty(); ++turn) {
      Server& server = rng().among(servers_);
      if (rng().one_in(turns_per_fault)) {
        (this->*rng().among(faults))(server);
        ++report_.faults;
      } else if (rng().one_in(5)) {
        pass_time(rng().between(1, stride));
      } else if (server.paused_until <= state_.time) {
        const std::size_t backend = any_backend();
        run_backend(server, backend, rng().between(1, 12));
      }
    }
  }

  Outcome run_backend(Server& server, std::size_t backend, std::int64_t steps) {
    Outcome outcome = Outcome::kRunning;
    for (; steps > 0 && outcome == Outcome::kRunning; --steps) {
      outcome = server.step(backend);
    }
    report_.refusals += outcome == Outcome::kRefused || outcome == Outcome::kFarAhead ? 1 : 0;
    return outcome;
  }

  void pass_time(Millis elapsed) {
    state_.time += elapsed;
    registry_.clock.run_for(elapsed);
    note_reading(registry_.clock);
    for (Server& server : servers_) {
      server.machine.clock.run_for(elapsed);
      note_reading(server.machine.clock);
      if (server.paused_until <= state_.time) {
        server.run_keeper();
      }
    }
    if (registry_issues_ && registry_away_until_ <= state_.time) {
      registry_.issue_own_ids();
    }
    deliver();  // requests
    deliver();  // their replies
  }

  void stall(Millis duration) {
    state_.stalled = true;
    for (const UnixMs end = state_.time + duration; state_.time < end;) {
      pass_time(std::min<Millis>(end - state_.time, rng().between(1, 1000)));
      if (Server& server = rng().among(servers_); server.paused_until <= state_.time) {
        run_backend(server, any_backend(), 12);
      }
    }
    state_.stalled = false;
  }

  void deliver() {
    for (Message& message : state_.outbox) {
      for (int copies = unreliable_ ? rng().one_of({0, 1, 1, 2}) : 1; copies > 0; --copies) {
        const bool late = unreliable_ && rng().one_in(3);
        message.due = state_.time + (late ? any_duration() : 0);
        in_flight_.push_back(message);
      }
    }
    state_.outbox.clear();
    std::erase_if(in_flight_, [&](const Message& message) { return arrive(message); });
  }

  bool arrive(Message message) {
    if (message.due > state_.time) {
      return false;
    }
    if (message.reply) {
      for (Server& server : servers_) {
        server.receive(message);
      }
    } else if (registry_away_until_ <= state_.time) {
      registry_.serve(message);
      if (message.reply) {
        state_.outbox.push_back(message);
      }
    }
    return true;
  }

  // Every backend must be served once the clocks have caught up and old leases have run out. The
  // operator's only help is to retire a number where a checkpoint is far ahead.
  void recover() {
    calm_since_ = state_.time;
    unreliable_ = registry_issues_ = false;
    registry_.retire_own_claims();
    registry_away_until_ = 0;
    registry_.clock = {};
    registry_.leap = 0;
    for (Server& server : servers_) {
      server.machine.clock = {};
      server.paused_until = 0;
      server.reload({server.config().uses_registry, {}});
      server.machine.writes_until_interruption = 0;
      // A disk that stays slow must not stop a server, unless it outlasts the lease. Only one stays
      // so, since the others' calls hardly run while it stalls.
      const bool stays_slow = &server == servers_.data() && !server.config().uses_registry;
      server.machine.flush_takes =
          std::min<Millis>(server.machine.flush_takes, stays_slow ? 1500 : 0);
      for (std::size_t backend = 0; backend < Server::kBackends; ++backend) {
        server.database_of(backend).lease_table_locked = false;
      }
    }
    const Settings& settings = state_.settings;
    const Millis lapse = settings.ttl + kSafetyMargin + settings.window + settings.layout.tick_ms;
    const UnixMs deadline = std::max(state_.time + kLongestFault, latest_reading_) + 3 * lapse +
                            2 * SlowDiskMargin::kLongest;
    state_.checker.require(all_served(deadline), "service did not return");
  }

  bool all_served(UnixMs deadline) {
    std::vector<std::pair<Server*, std::size_t>> waiting;
    for (Server& server : servers_) {
      for (std::size_t backend = 0; backend < Server::kBackends; ++backend) {
        server.backend(backend).cancel();
        waiting.emplace_back(&server, backend);
      }
    }
    while (!waiting.empty() && state_.time < deadline) {
      pass_time(rng().between(1, 500));
      std::erase_if(waiting, [&](auto& call) { return serve(*call.first, call.second); });
    }
    return waiting.empty();
  }

  bool serve(Server& server, std::size_t backend) {
    const Outcome outcome = run_backend(server, backend, 30);
    if (outcome == Outcome::kFarAhead) {
      // Limit: the registry does not know which numbers a server has put into quarantine.
      const auto lease = server.keeper.keeper.lease();
      const bool retiring_may_help = !server.machine.standby && lease && lease->from < calm_since_;
      if (!retiring_may_help && server.was_granted_a_local_number()) {
        return true;
      }
      server.retire(backend);
    }
    return outcome == Outcome::kServed ||
           (outcome != Outcome::kRunning && server.out_of_numbers(backend));
  }

  // Clocks.
  void step_clock(Server& server) {
    Clock& clock = rng().one_in(6) ? registry_.clock : server.machine.clock;
    const Millis size = any_duration();
    step(clock, rng().one_in(3) ? size : -size);
  }
  void step_all_clocks(Server& /*server*/) {
    const Millis size = any_duration();
    const Millis change = rng().one_in(2) ? size : -size;
    step(registry_.clock, change);
    for (Server& server : servers_) {
      step(server.machine.clock, change);
    }
  }
  void step(Clock& clock, Millis change) {
    // A small step undoes an earlier one as often as it adds to it.
    clock.offset = (rng().one_in(2) ? clock.offset : registry_.clock.offset) + change;
    note_reading(clock);
  }
  void jump_clock(Server& server) {
    server.machine.clock.offset = server.machine.clock.offset < kYear / 2 ? kYear : 0;
  }
  void jump_registry_clock(Server& /*server*/) {
    registry_.leap = registry_.leap == 0 && rng().one_in(3) ? 2 * kYear : 0;
  }
  void drift_clock(Server& server) {
    server.machine.clock.drift_percent = static_cast<int>(rng().between(-10, 10));
  }
  void correct_clock(Server& server) { server.machine.clock = registry_.clock; }
  void note_reading(const Clock& clock) {
    if (clock.offset < kYear / 2) {
      latest_reading_ = std::max(latest_reading_, state_.read(clock));
    }
  }

  // Processes.
  void pause(Server& server) { server.paused_until = state_.time + any_duration(); }
  void suspend_backend(Server& server) {
    const Millis duration = any_duration();
    server.backend(any_backend()).suspend_until(state_.time + duration);
  }
  void cancel_call(Server& server) { server.backend(any_backend()).cancel(); }
  void crash(Server& server) {
    rng().one_in(3) ? server.reboot() : server.crash();
    if (rng().one_in(2)) {
      step(server.machine.clock, -any_duration());
    }
  }
  void restart(Server& server) {
    server.restart_cleanly();
    pass_time(rng().between(0, 100));
  }

  // Operators.
  void reload(Server& server) {
    const auto number = static_cast<Worker>(rng().between(0, 3));
    server.reload(
        {wants_registry(), rng().one_of<WorkerConstraint>({{}, {number % 2, {}}, {{}, number}})});
  }
  void retire(Server& server) {
    if (rng().one_in(5)) {
      interrupt_writes(server);
    }
    server.retire(any_backend());
  }
  void terminate_keeper(Server& server) { server.keeper.restart(); }
  void ask_for_other_layout(Server& server) {
    Layout other = state_.settings.layout;
    other.epoch += rng().between(1, 2);
    const auto lease =
        server.keeper.keeper.take(other, server.config().constraint, server.now(), 1);
    state_.checker.require(!lease, "a database of another layout got the lease");
  }

  // Storage.
  void slow_disk(Server& server) {
    Millis& flush_takes = server.machine.flush_takes;
    flush_takes = flush_takes == 0 ? rng().one_of<Millis>({20, 400, 1500, 4000}) : 0;
  }
  void interrupt_writes(Server& server) {
    server.machine.writes_until_interruption = static_cast<int>(rng().between(1, 7));
  }
  void lower_checkpoint(Server& server) {
    const UnixMs time = rng().one_in(2) ? 0 : server.now() - any_duration();
    if (!server.machine.standby) {
      server.database_of(any_backend()).lower_dumped_checkpoint(time);
    }
  }
  void reset_checkpoints(Server& server) {
    if (!server.machine.standby) {
      server.database_of(any_backend()).reset_both_checkpoints();
    }
  }
  void delete_lease_rows(Server& server) {
    if (!server.machine.standby) {
      server.database_of(any_backend()).delete_lease_rows(server.now());
    }
  }
  void lock_lease_table(Server& server) {
    bool& locked = server.database_of(any_backend()).lease_table_locked;
    locked = !locked && rng().one_in(2);
  }

  // Copies. The original keeps running.
  void add_standby(Server& server) {
    if (server.machine.standby) {
      server.promote(++timeline_);
      return;
    }
    Server& standby = copy_of(server);
    standby.become_standby(rng().one_of<LogPosition>({0, 0, 1, 5, 1000}));
    if (!standby.config().uses_registry || rng().one_in(2)) {
      standby.promote(++timeline_);
    }
  }
  void promote_two_standbys(Server& server) {
    ++timeline_;
    for (int count = 0; count < 2; ++count) {
      Server& standby = copy_of(server);
      standby.become_standby(0);
      standby.promote(timeline_);
    }
  }
  void clone_disk(Server& server) { copy_of(server).become_disk_clone(); }
  void restore_dump(Server& server) { copy_of(server).become_restored_dump(); }
  void resume_twin(Server& server) {
    server.keeper.note_copied();
    registry_.note_copied(server.keeper.token());
    copy_of(server).become_resumed_twin();
  }
  Server& copy_of(const Server& server) {
    if (servers_.size() < kMaxServers) {
      return servers_.emplace_back(server);
    }
    Server* replaced = &rng().among(servers_);
    while (replaced == &server) {
      replaced = &rng().among(servers_);
    }
    return *replaced = server;
  }

  // The registry.
  void use_registry_database(Server& /*server*/) { registry_issues_ = !registry_issues_; }
  void spoil_network(Server& /*server*/) { unreliable_ = !unreliable_; }
  void cut_off_registry(Server& /*server*/) { registry_away_until_ = state_.time + any_duration(); }
  void fail_registry_over(Server& /*server*/) {
    if (rng().one_in(2)) {
      step(registry_.clock, rng().between(-kSafetyMargin, kSafetyMargin));
    }
    registry_.promote(any_lag());
  }
  void restore_registry(Server& /*server*/) {
    const std::size_t lag = any_lag();
    rng().one_in(4) ? registry_.restore_dump(lag) : registry_.start_elsewhere(lag);
  }
  void empty_registry(Server& /*server*/) {
    if (rng().one_in(4)) {
      registry_.replace_by_empty();
    }
  }

  static constexpr Millis kLongestFault = 20'000;

  Millis any_duration() {
    return rng().between(1, rng().one_of<Millis>({100, 1500, 5000, kLongestFault}));
  }
  std::size_t any_lag() { return rng().one_of<std::size_t>({0, 1, 3, 10, 1000}); }
  std::size_t any_backend() { return rng().index_below(Server::kBackends); }
  bool wants_registry() {
    return leases_ == Leases::kEither ? rng().one_in(2) : leases_ == Leases::kRegistry;
  }
  Rng& rng() { return state_.rng; }

  State state_;
  RegistryNode registry_;
  Leases leases_;
  std::vector<Server> servers_;
  std::vector<Message> in_flight_;
  bool unreliable_ = false;
  bool registry_issues_ = false;
  UnixMs registry_away_until_ = 0;
  UnixMs calm_since_ = 0;
  UnixMs latest_reading_ = 0;  // of a clock that was not a year ahead
  std::uint32_t timeline_ = 1;
  Report report_;
};

}  // namespace

Report run_schedule(Leases leases, std::uint64_t seed) { return World(leases, seed).run(); }

}  // namespace idgen::sim
