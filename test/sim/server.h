// A PostgreSQL server with idgen, and what can happen to it as a whole.
#pragma once

#include <array>
#include <vector>

#include "sim/backend.h"
#include "sim/database.h"
#include "sim/scene.h"

namespace idgen::sim {

class Server {
 public:
  static constexpr std::size_t kBackends = 4;

  Server(Scene& scene, bool uses_registry, std::size_t databases);

  Outcome step(std::size_t backend);
  void run_keeper();

  void crash();
  void restart_cleanly();
  void reload(const PermitKey& terms);
  void retire(std::size_t backend, bool crash_midway);
  void promote(std::uint32_t timeline);

  // Each of these turns a copy of a server into a server of its own.
  void become_disk_clone();
  void become_standby(LogPosition lag);
  void become_restored_dump();
  void become_resumed_twin();

  [[nodiscard]] Backend& backend(std::size_t index) { return backends_[index]; }
  [[nodiscard]] Keeper& keeper() { return run_.keeper; }
  [[nodiscard]] bool is_standby() const { return databases_.front().standby; }
  [[nodiscard]] bool uses_registry() const { return terms_.uses_registry; }
  [[nodiscard]] bool out_of_numbers(std::size_t backend);
  [[nodiscard]] bool was_granted_a_local_number() const;

  Clock clock;
  UnixMs paused_until = 0;

 private:
  void branch_databases();
  [[nodiscard]] WorkerRange range() const { return terms_.range_in(scene_->settings.layout); }
  [[nodiscard]] UnixMs now() const { return scene_->read(clock); }
  Database& database_of(std::size_t backend) { return databases_[backend % databases_.size()]; }

  Scene* scene_;
  PermitKey terms_;
  std::vector<Database> databases_;
  Run run_;
  std::array<Backend, kBackends> backends_;
};

}  // namespace idgen::sim
