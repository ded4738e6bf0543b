#include "sim/registry_node.h"

#include <algorithm>

namespace idgen::sim {

void RegistryNode::serve(Message& message) {
  const Request::Kind kind = message.request.kind;
  if (kind == Request::Kind::kRelease) {
    release(message.request);
  } else if (!clock_admitted(message.holder_clock, now())) {
    message.answer = Answer::kRefused;
  } else {
    enter_era();
    message.answer = kind == Request::Kind::kClaim ? claim(message) : renew(message);
  }
}

void RegistryNode::fail_over(std::size_t lost_writes) {
  ++timeline_;
  promoted_at_ = now();
  if (scene_->settings.synchronous_registry) {
    return;
  }
  for (; lost_writes > 0 && history_.size() > 1; --lost_writes) {
    if (const auto& write = tables().last_write) {
      lost_.push_back(*write);
    }
    history_.pop_back();
  }
  // Limit: a lost renewal or release no longer tells two copies of a machine apart.
  for (const Write& write : lost_) {
    const Lease* lease = find(write.grant.worker);
    if (lease != nullptr &&
        std::count(copied_tokens_.begin(), copied_tokens_.end(), lease->token) > 0) {
      scene_->judge.excuse(write.grant);
    }
  }
}

Answer RegistryNode::claim(Message& message) {
  std::vector<RegistryRow> rows;
  rows.reserve(tables().leases.size());
  for (const Lease& lease : tables().leases) {
    rows.push_back(seen_by(message.request, lease));
  }
  const ClaimPlan plan = plan_claim(rows, message.range, tables().era, now(), scene_->settings.ttl);
  if (plan.outcome != ClaimOutcome::kGranted) {
    return Answer::kRefused;
  }
  store({plan.grant, tables().era.began, message.request.token});
  message.grant = plan.grant;
  return Answer::kGranted;
}

Answer RegistryNode::renew(Message& message) {
  const Request& request = message.request;
  const Lease* lease = find(request.held.worker);
  const auto grant = lease == nullptr ? std::nullopt
                                      : plan_renewal(seen_by(request, *lease), request.held.until,
                                                     tables().era, now(), scene_->settings.ttl);
  if (!grant) {
    return Answer::kLeaseLost;
  }
  store({*grant, tables().era.began, request.token, request.attempt});
  message.grant = *grant;
  return Answer::kGranted;
}

void RegistryNode::release(const Request& request) {
  if (const Lease* lease = find(request.held.worker)) {
    if (const auto rest =
            plan_release(seen_by(request, *lease), request.held.until, request.used_until)) {
      store({*rest, lease->era_began, request.token, std::nullopt, true});
    }
  }
}

void RegistryNode::enter_era() {
  if (tables().timeline == timeline_) {
    return;
  }
  const Settings& settings = scene_->settings;
  const bool misdated =
      std::any_of(tables().leases.begin(), tables().leases.end(),
                  [&](const Lease& each) { return promoted_at_ < each.written_at; });
  const UnixMs began = misdated ? now() : std::min(promoted_at_, now());
  const bool lossless = timeline_ == 1 || settings.synchronous_registry;
  const Era era = next_era(tables().era, began, lossless, settings.ttl);
  history_.push_back({tables().leases, era, timeline_, std::nullopt});
  // Limit: a lost grant is not waited out if the new leader's clock is over a margin before it.
  for (const Write& write : lost_) {
    if (write.clock > began + kSafetyMargin) {
      excuse_with_lost_renewals(write.grant);
    }
  }
}

// Each renewal adds a millisecond even while the clock is behind.
void RegistryNode::excuse_with_lost_renewals(const Permit& grant) {
  for (const Write& write : lost_) {
    if (write.grant.worker == grant.worker && write.grant.from == grant.from) {
      scene_->judge.excuse(write.grant);
    }
  }
}

void RegistryNode::store(Lease lease) {
  lease.written_at = now();
  Tables& next = history_.emplace_back(Tables{tables()});
  next.last_write = Write{lease.grant, now()};
  const auto place = std::find_if(next.leases.begin(), next.leases.end(), [&](const Lease& each) {
    return each.grant.worker >= lease.grant.worker;
  });
  if (place != next.leases.end() && place->grant.worker == lease.grant.worker) {
    *place = lease;
  } else {
    next.leases.insert(place, lease);
  }
}

const RegistryNode::Lease* RegistryNode::find(Worker worker) const {
  const auto& leases = tables().leases;
  const auto found = std::find_if(leases.begin(), leases.end(),
                                  [&](const Lease& each) { return each.grant.worker == worker; });
  return found == leases.end() ? nullptr : &*found;
}

RegistryRow RegistryNode::seen_by(const Request& request, const Lease& lease) {
  return {.grant = lease.grant,
          .era_began = lease.era_began,
          .mine = lease.token == request.token && !lease.released,
          .renewed = lease.attempt.has_value(),
          .same_attempt = lease.attempt == request.attempt};
}

}  // namespace idgen::sim
