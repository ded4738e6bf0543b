#include "sim/backend.h"

#include <utility>

namespace idgen::sim {
namespace {

constexpr Millis kFarAhead = 3'600'000;

// One that was cached, one obtained under an earlier reading of the clock, and a fresh one.
constexpr int kMostPermitsAtOneTime = 3;

}  // namespace

Outcome Backend::step(const Surroundings& here) {
  if (asleep_until_ > here.state.time) {
    return Outcome::kRunning;
  }
  Outcome outcome = Outcome::kRunning;
  switch (phase_) {
    case Phase::kIdle:
      begin_call(here);
      break;
    case Phase::kTryTickCache:
      try_tick_cache(here);
      break;
    case Phase::kCheckPermit:
      outcome = check_permit(here);
      break;
    case Phase::kExtend:
      outcome = extend(here);
      break;
    case Phase::kAwaitDisk:
      break;
    case Phase::kLoad:
      counter_ = here.machine.counters[seen_.shared.permit.worker];
      phase_ = Phase::kPlan;
      break;
    case Phase::kPlan:
      outcome = plan(here);
      break;
    case Phase::kSwap:
      outcome = swap(here);
      break;
  }
  if (outcome != Outcome::kRunning) {
    phase_ = Phase::kIdle;
  }
  return outcome;
}

void Backend::cancel() {
  phase_ = Phase::kIdle;
  asleep_until_ = 0;
}

void Backend::begin_call(const Surroundings& here) {
  must_exceed_ = here.database.history.progress.last_id;
  order_breaks_ = here.database.order_breaks;
  permits_at_this_time_ = 0;
  wanted_ = here.state.rng.one_of({1, 1, 1, 3});
  counter_ = here.machine.counters[fast_.worker];
  phase_ = wanted_ == 1 ? Phase::kTryTickCache : Phase::kCheckPermit;
}

void Backend::try_tick_cache(const Surroundings& here) {
  clock_ = here.clock();
  step_ = {.verdict = Verdict::kIssue, .position = counter_, .count = 1};
  planned_ = fast_;
  phase_ = fast_.tick.admits(counter_, clock_ * kNsPerMs, here.database.issuer.generation())
               ? Phase::kSwap
               : Phase::kCheckPermit;
}

Outcome Backend::check_permit(const Surroundings& here) {
  const PermitIssuer& issuer = here.database.issuer;
  if (permit_ && seen_.generation == issuer.generation()) {
    phase_ = Phase::kLoad;
    return Outcome::kRunning;
  }
  drop_permit();
  const WorkerConfig& config = here.key.config;
  if (here.machine.standby && !config.uses_registry) {
    return Outcome::kRefused;
  }
  look_at_issuer(here, here.key);
  if (seen_.shared.is_fresh(here.tick_start())) {
    return cache_permit(here);
  }
  granted_.reset();
  if (config.uses_registry) {
    granted_ =
        here.keeper.keeper.take(here.key.layout, config.constraint, here.tick_start(),
                                here.state.settings.window + issuer.margin_at(here.state.time));
    if (!granted_) {
      return Outcome::kRefused;
    }
    here.state.checker.check_taken(here.machine.run, *granted_);
  }
  phase_ = Phase::kExtend;
  return Outcome::kRunning;
}

Outcome Backend::extend(const Surroundings& here) {
  phase_ = Phase::kAwaitDisk;
  const PermitRequest request{seen_.key, granted_, here.state.settings.window};
  const bool lock_is_taken = here.database.locked || here.state.rng.one_in(10);
  const auto next =
      lock_is_taken ? Error{ErrorCode::kBusy, ""} : here.database.extend(here.machine, request);
  if (next) {
    look_at_issuer(here, request.key);
  } else if (!next.failed_with(ErrorCode::kBusy)) {
    return Outcome::kRefused;
  } else if (!seen_.shared.permit.covers(here.tick_start())) {
    phase_ = Phase::kCheckPermit;
    return Outcome::kRunning;
  }
  return cache_permit(here);
}

void Backend::look_at_issuer(const Surroundings& here, const PermitKey& key) {
  const PermitIssuer& issuer = here.database.issuer;
  seen_ = {key, issuer.current(key).value_or(SharedPermit{}), issuer.generation(),
           here.database.source};
}

Outcome Backend::cache_permit(const Surroundings& here) {
  permit_ = seen_.shared.to_cache(here.tick_start());
  phase_ = Phase::kLoad;
  return Outcome::kRunning;
}

Outcome Backend::plan(const Surroundings& here) {
  const Permit permit = permit_.value_or(Permit{});
  if (std::exchange(clock_, here.clock()) != here.clock()) {
    permits_at_this_time_ = 0;
  }
  step_ = plan_step(here.key.layout, permit, counter_, clock_, wanted_);
  if (step_.verdict == Verdict::kIssue) {
    planned_ = {TickCache(here.key.layout, permit.worker, step_.position, seen_.generation),
                permit.worker, seen_.source};
    phase_ = Phase::kSwap;
    return Outcome::kRunning;
  }
  phase_ = Phase::kCheckPermit;
  if (step_.verdict != Verdict::kAfterPermit) {
    return wait_or_refuse(here);
  }
  here.state.checker.require(++permits_at_this_time_ <= kMostPermitsAtOneTime, "a call spins");
  drop_permit();
  return Outcome::kRunning;
}

Outcome Backend::wait_or_refuse(const Surroundings& here) {
  const Settings& settings = here.state.settings;
  const ClockPolicy policy = clock_policy_for(seen_.key.config, settings.max_clock_wait,
                                              settings.window, seen_.shared.lead);
  const Millis wait = step_.resume_at - clock_;
  if (!policy.waits_for(settings.layout, step_, clock_)) {
    drop_permit();
    return wait > kFarAhead ? Outcome::kFarAhead : Outcome::kRefused;
  }
  here.state.checker.require(wait > 0 && wait <= policy.longest_wait(settings.layout),
                             "a wait is out of bounds");
  asleep_until_ = here.state.time + wait;
  return Outcome::kRunning;
}

Outcome Backend::swap(const Surroundings& here) {
  Counter& counter = here.machine.counters[planned_.worker];
  if (counter != counter_) {
    phase_ = Phase::kCheckPermit;
    return Outcome::kRunning;
  }
  counter = step_.position + step_.count;
  fast_ = planned_;
  for (std::int64_t i = 0; i < step_.count; ++i) {
    submit(here, fast_.tick.id_at(step_.position) + i * fast_.tick.stride());
  }
  return Outcome::kServed;
}

void Backend::submit(const Surroundings& here, Id id) {
  Checker& checker = here.state.checker;
  const Fields fields = here.key.layout.decode(id);
  checker.require(fast_.source.local() ||
                      here.keeper.was_granted(fields.worker, here.key.layout.start_of(fields.tick)),
                  "an ID lies outside the server's leases");
  // A call that spans a retirement has no place in the order.
  const bool ordered = order_breaks_ == here.database.order_breaks;
  checker.check({id, here.machine.run, fast_.source, clock_, ordered ? must_exceed_ : kNoId,
                 here.machine.name, here.machine.clock_was_at},
                here.database.history);
  here.database.note_issued(id, ordered, fast_.source.logged);
  must_exceed_ = id;
}

void Backend::drop_permit() {
  permit_.reset();
  fast_.tick = {};
}

}  // namespace idgen::sim
