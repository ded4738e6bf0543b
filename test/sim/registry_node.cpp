#include "sim/registry_node.h"

#include <algorithm>

namespace idgen::sim {

void RegistryNode::serve(Message& message) {
  const LeaseRequest& request = message.request;
  if (request.kind != LeaseRequest::Kind::kRelease) {
    message.reply = answer(message);
  } else if (const Grant* stored = find(request.held.worker)) {
    if (const auto rest =
            plan_release(*stored, request.token, request.held.until, request.used_until, now())) {
      store(*rest);
    }
  }
}

Result<Lease> RegistryNode::answer(const Message& message) {
  const LeaseRequest& request = message.request;
  if (!clock_admitted(message.holder_clock, now())) {
    return Error{ErrorCode::kClockOffset, ""};
  }
  const Era current = era();
  if (request.kind == LeaseRequest::Kind::kRenew) {
    const Grant* stored = find(request.held.worker);
    const auto grant = stored == nullptr
                           ? std::nullopt
                           : plan_renewal(*stored, request.token, request.held.until,
                                          request.attempt, current, now(), request.ttl);
    return grant ? Result<Lease>(store(*grant)) : Error{ErrorCode::kLeaseLost, ""};
  }
  const auto range = request.constraint.range_in(request.layout);
  if (!range || request.layout != state_->settings.layout) {
    return Error{ErrorCode::kLayoutMismatch, ""};
  }
  const ClaimPlan plan =
      plan_claim(tables().grants, request.token, *range, current, now(), request.ttl);
  if (plan.outcome == ClaimPlan::Outcome::kGranted) {
    return store(plan.grant);
  }
  const bool full = plan.outcome == ClaimPlan::Outcome::kNoneFree;
  return Error{full ? ErrorCode::kNoFreeWorker : ErrorCode::kRegistryRecovering, ""};
}

Era RegistryNode::era() {
  if (const auto current = current_era(tables().eras, here_)) {
    return *current;
  }
  const Settings& settings = state_->settings;
  const Era era = plan_era({tables().eras, tables().grants, here_, timeline_began_, now(),
                            promoted_since_start_, settings.synchronous_registry, settings.ttl});
  Tables& next = versions_.emplace_back(Tables{tables().grants, tables().eras, std::nullopt});
  next.eras.push_back({here_, era});

  // Limit: a lost grant is not waited out if the new leader's clock is over a margin before it. Nor
  // are its renewals, each of which adds a millisecond even while the clock is behind.
  const UnixMs took_over = std::min(promoted_at_.value_or(now()), now());
  for (const Grant& early : lost_) {
    if (early.written_at <= took_over + kSafetyMargin) {
      continue;
    }
    for (const Grant& grant : lost_) {
      if (grant.lease.worker == early.lease.worker && grant.lease.from == early.lease.from) {
        state_->checker.allow_overlap(grant.lease);
      }
    }
  }
  return era;
}

void RegistryNode::promote(std::size_t lost_writes) {
  if (!state_->settings.synchronous_registry) {
    lose(lost_writes);
  } else if (tables().eras.empty() || tables().eras.back().copy != here_) {
    return;  // it would hide a restore that is not yet noticed, which breaks the promise
  }
  ++here_.timeline;
  here_.place = state_->rng.between(1, 3);
  promoted_at_ = now();
  promoted_since_start_ = !state_->rng.one_in(5);
  const bool file_is_misdated = !tables().grants.empty() && state_->rng.one_in(5);
  timeline_began_ = file_is_misdated ? 1 : now();
}

// There are few places, so the registry often comes back to one where it has been.
void RegistryNode::start_elsewhere(std::size_t lost_writes) {
  lose(lost_writes);
  const auto last_place = tables().eras.empty() ? here_.place : tables().eras.back().copy.place;
  here_.place = (last_place.value_or(0) + state_->rng.between(0, 1)) % 3 + 1;
  note_restored();
}

void RegistryNode::restore_dump(std::size_t lost_writes) {
  lose(lost_writes);
  versions_ = {{tables().grants, {}, std::nullopt}};
  here_ = {.system = here_.system + 1, .database = 1, .timeline = 1, .place = here_.place};
  note_restored();
}

void RegistryNode::replace_by_empty() {
  versions_ = {Tables{}};
  restore_dump(0);
}

void RegistryNode::note_restored() {
  promoted_since_start_ = false;
  promoted_at_.reset();
  // Limit: nothing tells an empty registry from a new one.
  if (tables().eras.empty() && tables().grants.empty()) {
    for (const Lease& lease : granted_) {
      state_->checker.allow_overlap(lease);
    }
    granted_.clear();
  }
}

void RegistryNode::lose(std::size_t writes) {
  for (; writes > 0 && versions_.size() > 1; --writes) {
    if (const auto& write = tables().last_write) {
      lost_.push_back(*write);
    }
    versions_.pop_back();
  }
  // Limit: a lost renewal or release no longer tells two copies of a machine apart.
  for (const Grant& lost : lost_) {
    const Grant* stored = find(lost.lease.worker);
    if (stored != nullptr &&
        std::count(copied_tokens_.begin(), copied_tokens_.end(), stored->token) > 0) {
      state_->checker.allow_overlap(lost.lease);
    }
  }
}

Lease RegistryNode::store(const Grant& grant) {
  auto& grants = versions_.emplace_back(Tables{tables().grants, tables().eras, grant}).grants;
  const auto place = std::find_if(grants.begin(), grants.end(), [&](const Grant& each) {
    return each.lease.worker >= grant.lease.worker;
  });
  if (place != grants.end() && place->lease.worker == grant.lease.worker) {
    *place = grant;
  } else {
    grants.insert(place, grant);
  }
  return granted_.emplace_back(grant.lease);
}

const Grant* RegistryNode::find(Worker worker) const {
  const auto& grants = tables().grants;
  const auto found = std::find_if(grants.begin(), grants.end(),
                                  [&](const Grant& each) { return each.lease.worker == worker; });
  return found == grants.end() ? nullptr : &*found;
}

}  // namespace idgen::sim
