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
                           : plan_renewal(*stored, lease_rows(), request.token, request.held.until,
                                          request.attempt, current, now(), request.ttl);
    return grant ? Result<Lease>(store(*grant)) : Error{ErrorCode::kLeaseLost, ""};
  }
  const auto range = request.constraint.range_in(request.layout);
  if (!range || request.layout != state_->settings.layout) {
    return Error{ErrorCode::kLayoutMismatch, ""};
  }
  const ClaimPlan plan =
      plan_claim(tables().grants, lease_rows(), request.token, *range, current, now(), request.ttl);
  if (plan.outcome == ClaimPlan::Outcome::kGranted) {
    return store(plan.grant);
  }
  const bool full = plan.outcome == ClaimPlan::Outcome::kNoneFree;
  return Error{full ? ErrorCode::kNoFreeWorker : ErrorCode::kRegistryRecovering, ""};
}

void RegistryNode::issue_own_ids() {
  if (leap != 0 || now() < tables().checkpoint) {
    return;
  }
  const WorkerRange all{0, state_->settings.layout.workers()};
  const LocalLease lease =
      choose_local_lease(lease_rows(), {all, false, state_->rng.bits()}, now());
  if (lease.choice == Choice::kNoneFree || now() < lease.not_before) {
    return;
  }
  const Lease part{lease.worker, now(), now() + state_->settings.window};
  Tables& next = next_version();
  next.checkpoint = part.until;
  if (lease.choice != Choice::kKept) {
    next.claims.push_back({{part.worker, LeaseSource::kLocal, true, false, part.from, 0}, here_});
  }
  // Limit: only chance keeps the database off a number whose grant or renewal it has lost.
  const bool was_lost = std::ranges::any_of(lost_, [&](const Grant& grant) {
    return grant.lease.worker == part.worker && grant.lease.until > part.from;
  });
  if (was_lost) {
    state_->checker.allow_overlap(part);
  }
  own_.push_back(part);
  state_->checker.check_taken(0, part);
}

void RegistryNode::retire_own_claims() {
  Tables& next = next_version();
  for (const auto& [row, copy] : std::vector(next.claims)) {
    next.claims.push_back(
        {{row.worker, LeaseSource::kRetired, false, false, row.valid_from, next.checkpoint}, copy});
  }
}

RegistryNode::Tables& RegistryNode::next_version() {
  Tables next = tables();
  next.last_write.reset();
  return versions_.emplace_back(std::move(next));
}

std::vector<LocalRow> RegistryNode::lease_rows() const {
  std::vector<LocalRow> rows;
  for (const Grant& grant : tables().grants) {
    const auto [worker, from, until] = grant.lease;
    rows.push_back({worker, LeaseSource::kRegistry, false, false, from, until});
  }
  for (const auto& [row, copy] : tables().claims) {
    rows.emplace_back(row).own = copy == here_;
  }
  std::ranges::stable_sort(rows, {}, &LocalRow::worker);
  return rows;
}

Era RegistryNode::era() {
  if (const auto current = current_era(tables().eras, here_)) {
    return *current;
  }
  const Settings& settings = state_->settings;
  const Era era = plan_era({tables().eras, tables().grants, here_, timeline_began_, now(),
                            promoted_since_start_, settings.synchronous_registry, settings.ttl});
  next_version().eras.push_back({here_, era});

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
  here_.place = (last_place + state_->rng.between(0, 1)) % 3 + 1;
  note_restored();
}

void RegistryNode::restore_dump(std::size_t lost_writes) {
  lose(lost_writes);
  versions_ = {{tables().grants, {}, std::nullopt, tables().claims, tables().checkpoint}};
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
  // Limit: IDs beyond the checkpoint that is left are kept apart from new ones only by the clock.
  for (; !own_.empty() && own_.back().until > tables().checkpoint; own_.pop_back()) {
    state_->checker.allow_overlap(own_.back());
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
  Tables& next = next_version();
  next.last_write = grant;
  auto& grants = next.grants;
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
