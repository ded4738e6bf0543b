#include "sim/server.h"

#include <algorithm>
#include <utility>

namespace idgen::sim {

Server::Server(State& state, bool uses_registry, std::size_t databases)
    : keeper(state), state_(&state), config_{uses_registry, {}} {
  machine.name = machine.place = machine.run = state.checker.next_serial();
  while (databases_.size() < databases) {
    databases_.emplace_back(state);
  }
}

Outcome Server::step(std::size_t backend) {
  if (const UnixMs before = std::exchange(machine.last_reading, now()); before > now()) {
    machine.clock_was_at = std::max(machine.clock_was_at, before);
  }
  try {
    return backends_[backend].step({*state_, machine, keeper, database_of(backend), key()});
  } catch (const Interruption&) {
    crash_or_fail(backend);
    return Outcome::kRefused;
  }
}

void Server::crash_or_fail(std::size_t backend) {
  if (state_->rng.one_in(3)) {
    backends_[backend].cancel();
  } else {
    crash();
  }
}

void Server::run_keeper() {
  if (config_.uses_registry) {
    keeper.run(config_.constraint, now());
  } else if (keeper.keeper.state() != Keeper::State::kIdle) {
    keeper.stop();
  }
}

void Server::crash() {
  for (Database& database : databases_) {
    database.crash();
  }
  machine.run = state_->checker.next_serial();
  machine.counters = {};
  keeper = KeeperProcess(*state_);
  backends_ = {};
  paused_until = 0;
}

void Server::reboot() {
  crash();
  machine.place = state_->checker.next_serial();
}

void Server::restart_cleanly() {
  keeper.stop();
  for (Database& database : databases_) {
    database.flush_all();
  }
  crash();
}

void Server::reload(const WorkerConfig& config) {
  config_ = config;
  config_.uses_registry |= machine.standby;
  keeper.keeper.hurry(false);
}

void Server::retire(std::size_t backend) {
  Database& database = database_of(backend);
  if (machine.standby || database.lease_table_locked) {
    return;
  }
  if (config_.uses_registry && !config_.constraint.worker_id) {
    keeper.keeper.retire();
  }
  try {
    database.retire(machine, key());
  } catch (const Interruption&) {
    crash_or_fail(backend);
  }
}

void Server::promote(std::uint32_t timeline) {
  machine.standby = false;
  machine.timeline = std::max(timeline, machine.timeline + 1);
}

void Server::become_disk_clone() {
  crash();
  branch_histories();
  machine.place = state_->checker.next_serial();
}

void Server::become_standby(LogPosition lag) {
  for (Database& database : databases_) {
    database.fall_behind(lag);
  }
  machine.standby = true;
  become_disk_clone();
}

void Server::become_restored_dump() {
  for (Database& database : databases_) {
    database.flush_all();
  }
  become_disk_clone();
  machine.standby = false;
  for (Database& database : databases_) {
    database.reinstall();
  }
}

void Server::become_resumed_twin() {
  machine.run = state_->checker.next_serial();
  keeper.restart();
  branch_histories();
}

void Server::branch_histories() {
  machine.name = state_->checker.next_serial();
  for (Database& database : databases_) {
    database.history.branch(state_->checker.next_serial());
  }
}

bool Server::out_of_numbers(std::size_t backend) {
  const auto range = config_.constraint.range_in(state_->settings.layout);
  return !config_.uses_registry && range &&
         database_of(backend).numbers_taken(*range) == range->count;
}

bool Server::was_granted_a_local_number() const {
  const auto lease = keeper.keeper.lease();
  return lease && std::any_of(databases_.begin(), databases_.end(), [&](const Database& database) {
           return database.numbers_taken({lease->worker, 1}) > 0;
         });
}

}  // namespace idgen::sim
