// The keeper's loop around the core's LeaseClient, as in src/pg/keeper/keeper.cpp and grant.cpp.
#pragma once

#include <optional>
#include <vector>

#include "core/registry/protocol.h"
#include "sim/scene.h"

namespace idgen::sim {

class Keeper {
 public:
  explicit Keeper(Scene& scene) : scene_(&scene) {}

  void run(WorkerRange range, UnixMs clock);
  void receive(const Message& reply);
  void release();
  void retire() { retiring_ = holder_.grant().has_value(); }

  // Limit: the copies share what was granted, or asked for, before the machine was copied.
  void note_copied();
  void disconnect() { connection_ = 0; }

  [[nodiscard]] std::optional<Permit> hand_out(WorkerRange range, UnixMs now);
  [[nodiscard]] bool was_granted(Worker worker, UnixMs tick_start) const;
  [[nodiscard]] Worker worker() const { return holder_.grant().value_or(Permit{}).worker; }
  [[nodiscard]] const Nonce& token() const { return token_; }

 private:
  Scene* scene_;
  LeaseClient holder_;
  bool retiring_ = false;
  Worker lost_ = kNoWorker;  // asked for by name before any other
  Serial connection_ = 0;    // on which a reply is awaited
  UnixMs next_request_at_ = 0;

  // For the judge.
  Nonce token_{};
  std::vector<Permit> grants_;
  bool unanswered_ = false;
  bool answer_is_shared_ = false;
};

}  // namespace idgen::sim
