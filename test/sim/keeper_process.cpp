#include "sim/keeper_process.h"

#include <algorithm>
#include <array>
#include <bit>

namespace idgen::sim {

void KeeperProcess::run(const WorkerConstraint& constraint, UnixMs clock) {
  if (connection_ != 0 && state_->time >= gives_up_at_) {
    take_reply(Error{ErrorCode::kNoLease, "timed out"}, clock);
  }
  if (constraint != WorkerConstraint{}) {
    lost_ = kNoWorker;
  }
  while (connection_ == 0) {
    const auto random = std::bit_cast<Nonce>(std::array{state_->rng.bits(), state_->rng.bits()});
    const auto request =
        keeper.poll(constraint, state_->settings.ttl, {clock, state_->time}, random);
    if (!request) {
      break;
    }
    send(*request, clock);
  }
}

void KeeperProcess::send(const LeaseRequest& request, UnixMs clock) {
  unanswered_ = request.kind != LeaseRequest::Kind::kRelease;
  answer_is_shared_ &= unanswered_;
  connection_ = unanswered_ ? state_->checker.next_serial() : 0;
  gives_up_at_ = state_->time + request.timeout;
  token_ = request.token;
  state_->outbox.push_back({connection_, state_->time, request, clock});
}

void KeeperProcess::receive(const Message& message, UnixMs clock) {
  if (connection_ != 0 && message.connection == connection_ && message.reply) {
    take_reply(*message.reply, clock);
  }
}

void KeeperProcess::take_reply(const Result<Lease>& reply, UnixMs clock) {
  connection_ = 0;
  if (reply) {
    state_->checker.require(lost_ == kNoWorker || reply->worker == lost_,
                            "a server that lost its lease did not ask for its own number");
    leases_.push_back(*reply);
    if (answer_is_shared_) {
      state_->checker.allow_overlap(*reply);
    }
  }
  if (reply || reply.failed_with(ErrorCode::kNoFreeWorker)) {
    lost_ = kNoWorker;
  }
  if (reply.failed_with(ErrorCode::kLeaseLost) && keeper.state() != Keeper::State::kRetiring) {
    lost_ = leases_.back().worker;
  }
  if (reply || reply.failed_with(ErrorCode::kLeaseLost)) {
    unanswered_ = answer_is_shared_ = false;
  }
  keeper.on_reply(reply, {clock, state_->time}, state_->settings.layout);
}

void KeeperProcess::stop() {
  if (const auto release = keeper.stop()) {
    send(*release, 0);
  }
  connection_ = 0;
  lost_ = kNoWorker;
  unanswered_ = answer_is_shared_ = false;
}

void KeeperProcess::restart() {
  connection_ = 0;
  keeper.hurry(true);
}

void KeeperProcess::note_copied() {
  for (const Lease& lease : leases_) {
    state_->checker.allow_overlap(lease);
  }
  answer_is_shared_ = unanswered_;
}

bool KeeperProcess::was_granted(Worker worker, UnixMs tick_start) const {
  return std::any_of(leases_.rbegin(), leases_.rend(), [&](const Lease& lease) {
    return lease.worker == worker && lease.from <= tick_start && tick_start < lease.until;
  });
}

}  // namespace idgen::sim
