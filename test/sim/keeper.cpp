#include "sim/keeper.h"

#include <algorithm>
#include <array>
#include <bit>

namespace idgen::sim {
namespace {

constexpr Millis kRequestTimeout = 3000;
constexpr Millis kRetryPause = 500;

}  // namespace

void Keeper::run(WorkerRange range, UnixMs clock) {
  if (const auto& grant = holder_.grant(); grant && (retiring_ || !range.contains(grant->worker))) {
    release();
  }
  if (scene_->time < next_request_at_) {
    return;
  }
  // An unanswered request has timed out, and its connection is closed.
  connection_ = scene_->judge.next_serial();
  next_request_at_ = scene_->time + kRequestTimeout;
  const Request request = holder_.next_request(
      std::bit_cast<Nonce>(std::array{scene_->dice.bits(), scene_->dice.bits()}));
  token_ = request.token;
  unanswered_ = true;
  scene_->outbox.push_back({connection_, scene_->time, request,
                            range.contains(lost_) ? WorkerRange{lost_, 1} : range, clock});
}

void Keeper::receive(const Message& reply) {
  if (connection_ == 0 || reply.connection != connection_) {
    return;
  }
  disconnect();
  lost_ = reply.answer == Answer::kLeaseLost ? worker() : kNoWorker;
  if (reply.answer == Answer::kRefused) {
    next_request_at_ = scene_->time + kRetryPause;
    return;
  }
  if (reply.answer == Answer::kGranted) {
    holder_.accept(reply.grant);
    next_request_at_ = scene_->time + renewal_interval(scene_->settings.ttl);
    grants_.push_back(reply.grant);
    if (answer_is_shared_) {
      scene_->judge.excuse(reply.grant);
    }
  } else {
    holder_.lose();
    next_request_at_ = scene_->time;
  }
  unanswered_ = answer_is_shared_ = false;
}

void Keeper::release() {
  retiring_ = false;
  if (const auto request = holder_.surrender()) {
    scene_->outbox.push_back({0, scene_->time, *request, {}, 0});
  }
  disconnect();
  next_request_at_ = scene_->time;
  unanswered_ = answer_is_shared_ = false;
}

void Keeper::note_copied() {
  for (const Permit& grant : grants_) {
    scene_->judge.excuse(grant);
  }
  answer_is_shared_ = unanswered_;
}

std::optional<Permit> Keeper::hand_out(WorkerRange range, UnixMs now) {
  if (const auto& grant = holder_.grant(); !grant || retiring_ || !range.contains(grant->worker)) {
    return std::nullopt;
  }
  return holder_.hand_out(now, scene_->settings.window);
}

bool Keeper::was_granted(Worker worker, UnixMs tick_start) const {
  return std::any_of(grants_.rbegin(), grants_.rend(), [&](const Permit& grant) {
    return grant.worker == worker && grant.covers(tick_start);
  });
}

}  // namespace idgen::sim
