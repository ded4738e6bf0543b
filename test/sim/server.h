// A PostgreSQL server with idgen, and what can happen to it as a whole.
#pragma once

#include <array>
#include <vector>

#include "sim/backend.h"
#include "sim/database.h"
#include "sim/state.h"

namespace idgen::sim {

class Server {
 public:
  static constexpr std::size_t kBackends = 4;

  Server(State& state, bool uses_registry, std::size_t databases);

  Outcome step(std::size_t backend);
  void run_keeper();
  void receive(const Message& message) { keeper.receive(message, now()); }

  void crash();
  void reboot();
  void restart_cleanly();
  void reload(const WorkerConfig& config);
  void retire(std::size_t backend);
  void promote(std::uint32_t timeline);

  // Each of these turns a copy of a server into a server of its own.
  void become_disk_clone();
  void become_standby(LogPosition lag);
  void become_restored_dump();
  void become_resumed_twin();

  [[nodiscard]] Backend& backend(std::size_t index) { return backends_[index]; }
  [[nodiscard]] Database& database_of(std::size_t backend) {
    return databases_[backend % databases_.size()];
  }
  [[nodiscard]] UnixMs now() const { return state_->read(machine.clock); }
  [[nodiscard]] const WorkerConfig& config() const { return config_; }
  [[nodiscard]] bool out_of_numbers(std::size_t backend);
  [[nodiscard]] bool was_granted_a_local_number() const;

  Machine machine;
  KeeperProcess keeper;
  UnixMs paused_until = 0;

 private:
  void branch_histories();
  void crash_or_fail(std::size_t backend);
  [[nodiscard]] PermitKey key() const { return {1, state_->settings.layout, config_}; }

  State* state_;
  WorkerConfig config_;
  std::vector<Database> databases_;
  std::array<Backend, kBackends> backends_;
};

}  // namespace idgen::sim
