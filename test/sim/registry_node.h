// The registry's leader. It calls the core as src/pg/registry/protocol.cpp and registry_era.cpp do.
#pragma once

#include <optional>
#include <vector>

#include "core/registry/rules.h"
#include "sim/scene.h"

namespace idgen::sim {

class RegistryNode {
 public:
  explicit RegistryNode(Scene& scene) : scene_(&scene) {}

  void serve(Message& message);

  // The new leader lacks the last writes, unless replication is synchronous.
  void fail_over(std::size_t lost_writes);

  // The token is now in two resumed copies of a virtual machine.
  void note_copied(const Nonce& token) { copied_tokens_.push_back(token); }

  Clock clock;
  Millis leap = 0;  // an error of the clock that no holder shares

 private:
  struct Lease {
    Permit grant;
    UnixMs era_began;
    Nonce token;
    std::optional<Nonce> attempt{};
    bool released = false;
    UnixMs written_at = 0;
  };

  struct Write {
    Permit grant;
    UnixMs clock;
  };

  struct Tables {
    std::vector<Lease> leases;  // sorted by worker
    Era era;
    int timeline = 0;  // of the era
    std::optional<Write> last_write;
  };

  Answer claim(Message& message);
  Answer renew(Message& message);
  void release(const Request& request);
  void enter_era();
  void excuse_with_lost_renewals(const Permit& grant);
  void store(Lease lease);
  [[nodiscard]] const Lease* find(Worker worker) const;
  [[nodiscard]] static RegistryRow seen_by(const Request& request, const Lease& lease);
  [[nodiscard]] const Tables& tables() const { return history_.back(); }
  [[nodiscard]] UnixMs now() const { return scene_->read(clock) + leap; }

  Scene* scene_;
  std::vector<Tables> history_{1};
  int timeline_ = 1;
  UnixMs promoted_at_ = 0;
  std::vector<Write> lost_;
  std::vector<Nonce> copied_tokens_;
};

}  // namespace idgen::sim
