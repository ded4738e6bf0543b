// The holder's side: a server's lease, as a state machine. It does no I/O and holds no pointer, so
// it can live in shared memory and outlast the process that sends its requests.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/result.h"
#include "core/layout/worker_range.h"
#include "core/registry/protocol.h"

namespace idgen {

// The least time that the registry is given for anything.
inline constexpr Millis kShortestTimeout = 3000;

// How long a call waits for a lease: enough for a server with idgen.worker_id to get its number
// back after a clean restart.
inline constexpr Millis kLeaseWait = 6000;

struct LeaseRequest {
  enum class Kind : std::uint8_t { kClaim, kRenew, kRelease };

  Kind kind;
  Nonce token;
  Millis timeout;                 // for the answer
  Layout layout{};                // kClaim
  WorkerConstraint constraint{};  // kClaim
  Millis ttl = 0;                 // kClaim, kRenew
  Lease held{};                   // kRenew, kRelease
  Nonce attempt{};                // kRenew
  UnixMs used_until = 0;          // kRelease
};

class Keeper {
 public:
  enum class State : std::uint8_t {
    kIdle,        // no call has asked for a lease
    kClaiming,    // any number will do
    kReclaiming,  // the lease was lost, and its number is asked for first
    kHolding,
    kRenewing,  // the same renewal is repeated until it is answered
    kRetiring,  // the lease is no longer used, and is about to be given back
  };

  // What a reply has changed.
  enum class Event : std::uint8_t { kNone, kRestored, kLost, kFailed };

  struct Clocks {
    UnixMs wall;
    Millis monotonic;
  };

  // For the keeper's process.

  // The request that is due, if any.
  [[nodiscard]] std::optional<LeaseRequest> poll(const WorkerConstraint& constraint, Millis ttl,
                                                 Clocks now, const Nonce& random);

  // The outcome of the last request, unless that was a release. A registry that refuses a layout
  // names its own.
  Event on_reply(const Result<Lease>& reply, Clocks now, std::optional<Layout> named = {});

  // Makes the next request due at once, as after a reload. Another registry may not fail alike.
  void hurry(bool forget_failure);

  // Goes idle, and returns the request that gives back the unused rest of the lease.
  [[nodiscard]] std::optional<LeaseRequest> stop();

  // For backends.

  // The lease up to a window ahead, which a release never gives back. If there is none to be had,
  // this asks for one.
  [[nodiscard]] std::optional<Lease> take(const Layout& layout, const WorkerConstraint& constraint,
                                          UnixMs now, Millis window);

  // The failure that leaves such a call without a lease. Empty also if none has been asked for.
  [[nodiscard]] std::optional<ErrorCode> failure_for(const Layout& layout,
                                                     const WorkerConstraint& constraint,
                                                     UnixMs now) const;

  // Calls sit out the start of a failure that may pass, and fail at once when it has lasted.
  [[nodiscard]] bool worth_waiting(ErrorCode failure, Millis monotonic) const;

  // Has the number given back, and another claimed.
  void retire();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] std::optional<Lease> lease() const;
  [[nodiscard]] const std::optional<Layout>& registry_layout() const { return registry_layout_; }
  [[nodiscard]] bool failing() const { return failure_.has_value(); }
  [[nodiscard]] Millis due_at() const { return due_at_; }

 private:
  // Why the last request came to nothing.
  struct Failure {
    ErrorCode code;
    WorkerConstraint constraint;
    Millis since;  // the first of the failures in a row
  };

  [[nodiscard]] bool serves(const Layout& layout, const WorkerConstraint& constraint) const;
  [[nodiscard]] bool failed_for(const Layout& layout, const WorkerConstraint& constraint) const;
  [[nodiscard]] std::optional<LeaseRequest> release();
  void claim_afresh(State state);

  State state_ = State::kIdle;
  Layout wanted_layout_;  // of a call that found no lease
  std::optional<Layout> registry_layout_;
  std::optional<Nonce> token_;
  Nonce attempt_{};
  Lease lease_;  // in kReclaiming, the lost one
  UnixMs taken_until_ = 0;
  Millis granted_ttl_ = 0;

  // The last request. Its times are monotonic, as is the failure's.
  Layout layout_;
  WorkerConstraint constraint_;
  Millis ttl_ = 0;
  Millis asked_at_ = 0;
  Millis due_at_ = 0;
  Millis retry_pause_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace idgen
