#include "sim/server.h"

#include <algorithm>

namespace idgen::sim {

Server::Server(Scene& scene, bool uses_registry, std::size_t databases)
    : scene_(&scene), terms_{uses_registry}, run_(scene) {
  while (databases_.size() < databases) {
    databases_.emplace_back(scene);
  }
}

Outcome Server::step(std::size_t backend) {
  return backends_[backend].step({*scene_, run_, database_of(backend), terms_, now()});
}

void Server::run_keeper() {
  if (uses_registry()) {
    keeper().run(range(), now());
  } else {
    keeper().release();
  }
}

void Server::crash() {
  for (Database& database : databases_) {
    database.crash();
  }
  run_ = Run(*scene_);
  backends_ = {};
  paused_until = 0;
}

void Server::restart_cleanly() {
  keeper().release();
  for (Database& database : databases_) {
    database.flush_all();
  }
  crash();
}

void Server::reload(const PermitKey& terms) {
  terms_ = terms;
  terms_.uses_registry |= is_standby();
}

void Server::retire(std::size_t backend, bool crash_midway) {
  if (is_standby()) {
    return;
  }
  if (uses_registry() && !terms_.constraint.worker_id) {
    keeper().retire();
  }
  Database& database = database_of(backend);
  if (!database.bar_used_numbers(terms_, now())) {
    return;
  }
  if (crash_midway) {
    crash();
  } else {
    database.lower_checkpoint_to(now() + 1);
  }
}

void Server::promote(std::uint32_t timeline) {
  for (Database& database : databases_) {
    database.standby = false;
    database.identity.timeline = std::max(timeline, database.identity.timeline + 1);
  }
}

void Server::become_disk_clone() {
  crash();
  branch_databases();
}

void Server::become_standby(LogPosition lag) {
  for (Database& database : databases_) {
    database.fall_behind(lag);
    database.standby = true;
  }
  become_disk_clone();
}

void Server::become_restored_dump() {
  for (Database& database : databases_) {
    database.flush_all();
    database.identity = {.hash = scene_->dice.bits()};
    database.standby = false;
  }
  become_disk_clone();
}

void Server::become_resumed_twin() {
  run_.name = scene_->judge.next_serial();
  keeper().disconnect();
  branch_databases();
}

void Server::branch_databases() {
  for (Database& database : databases_) {
    database.branch();
  }
}

bool Server::out_of_numbers(std::size_t backend) {
  return !uses_registry() && database_of(backend).numbers_taken(range()) == range().count;
}

bool Server::was_granted_a_local_number() const {
  return std::any_of(databases_.begin(), databases_.end(), [&](const Database& database) {
    return database.numbers_taken({run_.keeper.worker(), 1}) > 0;
  });
}

}  // namespace idgen::sim
