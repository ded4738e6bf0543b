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
Scene random_scene(std::uint64_t seed) {
  Dice dice(seed);
  const Settings settings{.layout = {.tick_ms = dice.one_of<std::int16_t>({1, 10, 100, 250, 1000}),
                                     .worker_bits = dice.one_of<std::uint8_t>({2, 3, 4, 6}),
                                     .sequence_bits = dice.one_of<std::uint8_t>({0, 1, 3}),
                                     .datacenter_bits = 1,
                                     .order = dice.one_of({FieldOrder::kTimeWorkerSequence,
                                                           FieldOrder::kTimeSequenceWorker})},
                          .window = dice.one_of<Millis>({10, 300, 1000, 4000}),
                          .max_clock_wait = dice.one_of<Millis>({0, 100, 2000}),
                          .ttl = dice.one_of<Millis>({5000, 5000, 12'000}),
                          .synchronous_registry = dice.one_in(4)};
  return {dice, settings, Judge(settings.layout), settings.layout.epoch + kYear};
}

class World {
 public:
  World(Leases leases, std::uint64_t seed)
      : scene_(random_scene(seed)), registry_(scene_), leases_(leases) {
    servers_.reserve(kMaxServers);
    for (auto count = dice().between(1, 3); count > 0; --count) {
      const bool uses_registry = wants_registry();
      servers_.emplace_back(scene_, uses_registry, dice().between(1, 2));
    }
  }

  Report run() {
    suffer_faults();
    recover();
    report_.violation = scene_.judge.violation();
    report_.ids = static_cast<std::int64_t>(scene_.judge.ids());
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
                              &World::add_standby,
                              &World::clone_disk,
                              &World::restore_dump,
                              &World::resume_twin,
                              &World::spoil_network,
                              &World::cut_off_registry,
                              &World::fail_registry_over,
                              &World::jump_registry_clock}) {
      faults.insert(faults.end(), dice().one_of({0, 0, 1, 3}), fault);
    }
    return faults;
  }

  void suffer_faults() {
    const std::vector<Fault> faults = choose_faults();
    const auto turns_per_fault = dice().one_of<std::size_t>({8, 25, 80});
    const auto stride = dice().one_of<Millis>({30, 300, 1000});
    for (int turn = 0; turn < kTurns && scene_.judge.violation().empty(); ++turn) {
      Server& server = dice().among(servers_);
      if (dice().one_in(turns_per_fault)) {
        (this->*dice().among(faults))(server);
        ++report_.faults;
      } else if (dice().one_in(5)) {
        pass_time(dice().between(1, stride));
      } else if (server.paused_until <= scene_.time) {
        const std::size_t backend = any_backend();
        run_backend(server, backend, dice().between(1, 12));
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
    scene_.time += elapsed;
    registry_.clock.run_for(elapsed);
    note_reading(registry_.clock);
    for (Server& server : servers_) {
      server.clock.run_for(elapsed);
      note_reading(server.clock);
      if (server.paused_until <= scene_.time) {
        server.run_keeper();
      }
    }
    deliver();  // requests
    deliver();  // their replies
  }

  void deliver() {
    for (Message& message : scene_.outbox) {
      for (int copies = unreliable_ ? dice().one_of({0, 1, 1, 2}) : 1; copies > 0; --copies) {
        const bool late = unreliable_ && dice().one_in(3);
        message.due = scene_.time + (late ? any_duration() : 0);
        in_flight_.push_back(message);
      }
    }
    scene_.outbox.clear();
    std::erase_if(in_flight_, [&](const Message& message) { return arrive(message); });
  }

  bool arrive(Message message) {
    if (message.due > scene_.time) {
      return false;
    }
    if (message.answer) {
      for (Server& server : servers_) {
        server.keeper().receive(message);
      }
    } else if (registry_away_until_ <= scene_.time) {
      registry_.serve(message);
      if (message.answer) {
        scene_.outbox.push_back(message);
      }
    }
    return true;
  }

  // Every backend must be served once the clocks have caught up and old leases have run out. The
  // operator's only help is to retire a number where a checkpoint is far ahead.
  void recover() {
    unreliable_ = false;
    registry_away_until_ = 0;
    registry_.clock = {};
    registry_.leap = 0;
    for (Server& server : servers_) {
      server.clock = {};
      server.paused_until = 0;
      server.reload({server.uses_registry()});
    }
    const Settings& settings = scene_.settings;
    const Millis lapse = settings.ttl + kSafetyMargin + settings.window + settings.layout.tick_ms;
    const UnixMs deadline = std::max(scene_.time + kLongestFault, latest_reading_) + 3 * lapse;
    scene_.judge.require(all_served(deadline), "service did not return");
  }

  bool all_served(UnixMs deadline) {
    std::vector<std::pair<Server*, std::size_t>> waiting;
    for (Server& server : servers_) {
      for (std::size_t backend = 0; backend < Server::kBackends; ++backend) {
        server.backend(backend).cancel();
        waiting.emplace_back(&server, backend);
      }
    }
    while (!waiting.empty() && scene_.time < deadline) {
      pass_time(dice().between(1, 500));
      std::erase_if(waiting, [&](auto& call) { return serve(*call.first, call.second); });
    }
    return waiting.empty();
  }

  bool serve(Server& server, std::size_t backend) {
    const Outcome outcome = run_backend(server, backend, 12);
    if (outcome == Outcome::kFarAhead) {
      // Limit: the registry does not know which numbers a server has barred for itself.
      if (server.was_granted_a_local_number()) {
        return true;
      }
      server.retire(backend, false);
    }
    return outcome == Outcome::kServed ||
           (outcome != Outcome::kRunning && server.out_of_numbers(backend));
  }

  // Clocks.
  void step_clock(Server& server) {
    Clock& clock = dice().one_in(6) ? registry_.clock : server.clock;
    const Millis size = any_duration();
    step(clock, dice().one_in(3) ? size : -size);
  }
  void step_all_clocks(Server& /*server*/) {
    const Millis size = any_duration();
    const Millis change = dice().one_in(2) ? size : -size;
    step(registry_.clock, change);
    for (Server& server : servers_) {
      step(server.clock, change);
    }
  }
  void step(Clock& clock, Millis change) {
    // A small step undoes an earlier one as often as it adds to it.
    clock.offset = (dice().one_in(2) ? clock.offset : registry_.clock.offset) + change;
    note_reading(clock);
  }
  void jump_clock(Server& server) {
    server.clock.offset = server.clock.offset < kYear / 2 ? kYear : 0;
  }
  void jump_registry_clock(Server& /*server*/) {
    registry_.leap = registry_.leap == 0 && dice().one_in(3) ? 2 * kYear : 0;
  }
  void drift_clock(Server& server) {
    server.clock.drift_percent = static_cast<int>(dice().between(-10, 10));
  }
  void correct_clock(Server& server) { server.clock = registry_.clock; }
  void note_reading(const Clock& clock) {
    if (clock.offset < kYear / 2) {
      latest_reading_ = std::max(latest_reading_, scene_.read(clock));
    }
  }

  // Processes.
  void pause(Server& server) { server.paused_until = scene_.time + any_duration(); }
  void suspend_backend(Server& server) {
    const Millis duration = any_duration();
    server.backend(any_backend()).suspend_until(scene_.time + duration);
  }
  void cancel_call(Server& server) { server.backend(any_backend()).cancel(); }
  void crash(Server& server) {
    server.crash();
    if (dice().one_in(2)) {
      step(server.clock, -any_duration());
    }
  }
  void restart(Server& server) {
    server.restart_cleanly();
    pass_time(dice().between(0, 100));
  }

  // Operators.
  void reload(Server& server) {
    const auto number = static_cast<Worker>(dice().between(0, 3));
    server.reload(
        {wants_registry(), dice().one_of<WorkerConstraint>({{}, {number % 2, {}}, {{}, number}})});
  }
  void retire(Server& server) {
    const std::size_t backend = any_backend();
    server.retire(backend, dice().one_in(5));
  }

  // Copies. The original keeps running.
  void add_standby(Server& server) {
    if (server.is_standby()) {
      server.promote(next_timeline());
      return;
    }
    Server& standby = copy_of(server);
    standby.become_standby(dice().one_of<LogPosition>({0, 0, 1, 5, 1000}));
    if (!standby.uses_registry() || dice().one_in(2)) {
      standby.promote(next_timeline());
    }
  }
  void clone_disk(Server& server) { copy_of(server).become_disk_clone(); }
  void restore_dump(Server& server) { copy_of(server).become_restored_dump(); }
  void resume_twin(Server& server) {
    server.keeper().note_copied();
    registry_.note_copied(server.keeper().token());
    copy_of(server).become_resumed_twin();
  }
  Server& copy_of(const Server& server) {
    if (servers_.size() < kMaxServers) {
      return servers_.emplace_back(server);
    }
    Server* replaced = &dice().among(servers_);
    while (replaced == &server) {
      replaced = &dice().among(servers_);
    }
    return *replaced = server;
  }
  std::uint32_t next_timeline() { return dice().one_in(10) ? timeline_ : ++timeline_; }

  // The registry.
  void spoil_network(Server& /*server*/) { unreliable_ = !unreliable_; }
  void cut_off_registry(Server& /*server*/) { registry_away_until_ = scene_.time + any_duration(); }
  void fail_registry_over(Server& /*server*/) {
    if (dice().one_in(2)) {
      step(registry_.clock, dice().between(-kSafetyMargin, kSafetyMargin));
    }
    registry_.fail_over(dice().one_of<std::size_t>({0, 1, 3, 10, 1000}));
  }

  static constexpr Millis kLongestFault = 20'000;

  Millis any_duration() {
    return dice().between(1, dice().one_of<Millis>({100, 1500, 5000, kLongestFault}));
  }
  std::size_t any_backend() { return dice().index_below(Server::kBackends); }
  bool wants_registry() {
    return leases_ == Leases::kEither ? dice().one_in(2) : leases_ == Leases::kRegistry;
  }
  Dice& dice() { return scene_.dice; }

  Scene scene_;
  RegistryNode registry_;
  Leases leases_;
  std::vector<Server> servers_;
  std::vector<Message> in_flight_;
  bool unreliable_ = false;
  UnixMs registry_away_until_ = 0;
  UnixMs latest_reading_ = 0;  // of a clock that was not a year ahead
  std::uint32_t timeline_ = 2;
  Report report_;
};

}  // namespace

Report run_schedule(Leases leases, std::uint64_t seed) { return World(leases, seed).run(); }

}  // namespace idgen::sim
