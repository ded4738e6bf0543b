// Carries the core Keeper's requests over the simulated network.
#pragma once

#include <optional>
#include <vector>

#include "core/registry/keeper.h"
#include "sim/state.h"

namespace idgen::sim {

class KeeperProcess {
 public:
  explicit KeeperProcess(State& state) : state_(&state) {}

  void run(const WorkerConstraint& constraint, UnixMs clock);
  void receive(const Message& message, UnixMs clock);
  void stop();

  // As after pg_terminate_backend(): the reply that was awaited never arrives.
  void restart();

  // Limit: the copies share what was granted, or asked for, before the machine was copied.
  void note_copied();

  [[nodiscard]] bool was_granted(Worker worker, UnixMs tick_start) const;
  [[nodiscard]] const Nonce& token() const { return token_; }

  Keeper keeper;

 private:
  void send(const LeaseRequest& request, UnixMs clock);
  void take_reply(const Result<Lease>& reply, UnixMs clock);

  State* state_;
  Serial connection_ = 0;  // on which a reply is awaited
  UnixMs gives_up_at_ = 0;

  // For the checker.
  Nonce token_{};
  std::vector<Lease> leases_;
  Worker lost_ = kNoWorker;  // the number that the next claim must get, if it is free
  bool unanswered_ = false;
  bool answer_is_shared_ = false;
};

}  // namespace idgen::sim
