#include "core/registry/keeper.h"

#include <algorithm>
#include <utility>

namespace idgen {
namespace {

constexpr Millis kShortestPause = 200;
constexpr Millis kLongestRetryPause = 1000;
constexpr Millis kLongestRenewalPause = 5000;
constexpr Millis kLongestTimeout = 20'000;
constexpr Millis kReleaseTimeout = 1000;  // it holds up a shutdown, and a lease runs out by itself

}  // namespace

std::optional<LeaseRequest> Keeper::poll(const WorkerConstraint& constraint, Millis ttl, Clocks now,
                                         const Nonce& random) {
  if (lease() && !serves(layout_, constraint)) {
    return release();
  }
  if (!lease()) {
    layout_ = wanted_layout_;
  }
  // A pause of the machine, or a step of the clock, can end the lease ahead of the schedule.
  const bool ended_early = lease() && !failure_ && now.wall >= lease_.until &&
                           now.monotonic >= asked_at_ + kShortestPause;
  if (state_ == State::kIdle || (now.monotonic < due_at_ && !ended_early) ||
      !constraint.range_in(layout_)) {
    return std::nullopt;
  }
  constraint_ = constraint;
  ttl_ = ttl;
  asked_at_ = now.monotonic;

  // The token and the attempt stay until an answer comes, so that a lost reply costs nothing.
  token_ = token_.value_or(random);
  if (state_ == State::kHolding) {
    state_ = State::kRenewing;
    attempt_ = random;
  }
  // A slow registry gets a third of the lease, which leaves time to turn to another of its nodes.
  const Millis timeout =
      std::clamp((lease() ? granted_ttl_ : ttl) / 3, kShortestTimeout, kLongestTimeout);
  LeaseRequest request{LeaseRequest::Kind::kClaim, *token_, timeout, layout_, constraint, ttl};
  if (state_ == State::kRenewing) {
    request.kind = LeaseRequest::Kind::kRenew;
    request.held = lease_;
    request.attempt = attempt_;
  } else if (state_ == State::kReclaiming && !constraint.worker_id &&
             constraint.allows(layout_, lease_.worker)) {
    // A registry that was replaced by an empty one would otherwise give this server the lowest
    // number, under which another server is still issuing.
    request.constraint.worker_id = lease_.worker;
  } else {
    state_ = State::kClaiming;
  }
  return request;
}

Keeper::Event Keeper::on_reply(const Result<Lease>& reply, Clocks now,
                               std::optional<Layout> named) {
  IDGEN_ASSERT(token_ && state_ != State::kHolding);
  if (reply) {
    // What was taken from the old lease must lie in the new one, or a release could give it back.
    IDGEN_ASSERT(!lease() || (reply->worker == lease_.worker && reply->until >= lease_.until));
    // After a failover, a renewal can name the start of a lease that a copy of this machine had.
    lease_ = {reply->worker, std::max(reply->from, lease() ? lease_.from : 0), reply->until};
    registry_layout_ = layout_;
    state_ = state_ == State::kRetiring ? State::kRetiring : State::kHolding;
    // The registry may grant less than was asked for, or repeat an old answer.
    const Millis left = std::min(ttl_, lease_.until - now.wall);
    granted_ttl_ = std::min(ttl_, left + now.monotonic - asked_at_);
    due_at_ = now.monotonic + std::clamp(left / 4, kShortestPause, kLongestRenewalPause);
    retry_pause_ = 0;
    return std::exchange(failure_, std::nullopt) ? Event::kRestored : Event::kNone;
  }
  const ErrorCode code = reply.error().code;
  if (code == ErrorCode::kLeaseLost && lease()) {
    claim_afresh(state_ == State::kRetiring ? State::kClaiming : State::kReclaiming);
    return Event::kLost;
  }
  if (code == ErrorCode::kNoFreeWorker && state_ == State::kReclaiming) {
    state_ = State::kClaiming;
    due_at_ = 0;
    return Event::kNone;
  }
  if (code == ErrorCode::kLayoutMismatch) {
    registry_layout_ = named;
  }
  const bool goes_on = failure_ && failure_->constraint == constraint_;
  failure_ = {code, constraint_, goes_on ? failure_->since : asked_at_};
  retry_pause_ = std::clamp(2 * retry_pause_, kShortestPause, kLongestRetryPause);
  due_at_ = now.monotonic + retry_pause_;
  return Event::kFailed;
}

void Keeper::hurry(bool forget_failure) {
  due_at_ = 0;
  if (forget_failure) {
    failure_.reset();
  }
}

std::optional<LeaseRequest> Keeper::stop() {
  const auto request = release();
  state_ = State::kIdle;
  return request;
}

std::optional<Lease> Keeper::take(const Layout& layout, const WorkerConstraint& constraint,
                                  UnixMs now, Millis window) {
  if (!serves(layout, constraint)) {
    // Databases of other layouts, however often they call, must not keep the rest from a lease.
    if (wanted_layout_ != registry_layout_) {
      wanted_layout_ = layout;
    }
    state_ = state_ == State::kIdle ? State::kClaiming : state_;
    return std::nullopt;
  }
  if (now >= lease_.until) {
    return std::nullopt;
  }
  Lease part = lease_;
  part.until = std::min(part.until, std::max(now, part.from) + window);
  taken_until_ = std::max(taken_until_, part.until);
  return part;
}

std::optional<ErrorCode> Keeper::failure_for(const Layout& layout,
                                             const WorkerConstraint& constraint, UnixMs now) const {
  if (lease() && layout != layout_) {
    return ErrorCode::kLayoutMismatch;
  }
  // A failure under a number that is being retired says nothing about the next.
  if ((serves(layout, constraint) && now < lease_.until) || state_ == State::kRetiring ||
      !failed_for(layout, constraint)) {
    return std::nullopt;
  }
  return failure_->code;
}

bool Keeper::worth_waiting(ErrorCode failure, Millis monotonic) const {
  const bool may_pass = failure == ErrorCode::kNoLease || failure == ErrorCode::kNoFreeWorker ||
                        failure == ErrorCode::kRegistryRecovering;
  return may_pass && failure_ && monotonic - failure_->since < kLeaseWait;
}

void Keeper::retire() {
  if (lease()) {
    state_ = State::kRetiring;
  }
}

std::optional<Lease> Keeper::lease() const {
  const bool held =
      state_ == State::kHolding || state_ == State::kRenewing || state_ == State::kRetiring;
  return held ? std::optional{lease_} : std::nullopt;
}

bool Keeper::serves(const Layout& layout, const WorkerConstraint& constraint) const {
  return lease() && state_ != State::kRetiring && layout == layout_ &&
         constraint.allows(layout, lease_.worker);
}

bool Keeper::failed_for(const Layout& layout, const WorkerConstraint& constraint) const {
  return failure_ && failure_->constraint == constraint &&
         (failure_->code != ErrorCode::kLayoutMismatch || layout != registry_layout_);
}

std::optional<LeaseRequest> Keeper::release() {
  std::optional<LeaseRequest> request;
  if (lease() && token_) {
    request = {.kind = LeaseRequest::Kind::kRelease,
               .token = *token_,
               .timeout = kReleaseTimeout,
               .held = lease_,
               .used_until = taken_until_};
  }
  failure_.reset();
  claim_afresh(State::kClaiming);
  return request;
}

// The next claim is a new holder's.
void Keeper::claim_afresh(State state) {
  state_ = state;
  token_.reset();
  taken_until_ = 0;
  due_at_ = 0;
}

}  // namespace idgen
