// The registry's leader: stores what the core's rules plan, and loses some of it in a failover.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/registry/rules.h"
#include "sim/state.h"

namespace idgen::sim {

class RegistryNode {
 public:
  explicit RegistryNode(State& state) : state_(&state) {}

  void serve(Message& message);

  // The registry's database takes a number as any other does, and issues IDs for a window.
  void issue_own_ids();
  // So that the holders have all numbers to recover with.
  void retire_own_claims();

  // The new leader lacks the last writes, unless it is a synchronous standby.
  void promote(std::size_t lost_writes);
  void start_elsewhere(std::size_t lost_writes);
  void restore_dump(std::size_t lost_writes);
  void replace_by_empty();

  // The token is now in two resumed copies of a virtual machine.
  void note_copied(const Nonce& token) { copied_tokens_.push_back(token); }

  Clock clock;
  Millis leap = 0;  // an error of the clock that no holder shares

 private:
  struct Tables {
    std::vector<Grant> grants;  // sorted by worker
    std::vector<EraRow> eras;
    std::optional<Grant> last_write;
    std::vector<std::pair<LocalRow, RegistryCopy>> claims{};  // of the database itself
    UnixMs checkpoint = 0;
  };

  Result<Lease> answer(const Message& message);
  Era era();
  Tables& next_version();
  [[nodiscard]] std::vector<LocalRow> lease_rows() const;
  Lease store(const Grant& grant);
  void lose(std::size_t writes);
  void note_restored();
  [[nodiscard]] const Grant* find(Worker worker) const;
  [[nodiscard]] const Tables& tables() const { return versions_.back(); }
  [[nodiscard]] UnixMs now() const { return state_->read(clock) + leap; }

  State* state_;
  std::vector<Tables> versions_{1};
  RegistryCopy here_{.system = 1, .database = 1, .timeline = 1, .place = 1};
  UnixMs timeline_began_ = 0;  // as its file says
  bool promoted_since_start_ = false;

  // For the checker.
  std::optional<UnixMs> promoted_at_;
  std::vector<Lease> granted_;
  std::vector<Grant> lost_;
  std::vector<Nonce> copied_tokens_;
  std::vector<Lease> own_;  // under which the database has issued
};

}  // namespace idgen::sim
