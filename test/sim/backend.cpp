#include "sim/backend.h"

#include <algorithm>
#include <utility>

#include "core/registry/rules.h"

namespace idgen::sim {
namespace {

constexpr Millis kFarAhead = 3'600'000;
constexpr Millis kLookAgainAfter = 5;

// One that was cached, one obtained under an earlier reading of the clock, and a fresh one.
constexpr int kMostPermitsAtOneTime = 3;

}  // namespace

Outcome Backend::step(const Surroundings& here) {
  if (asleep_until_ > here.scene.time) {
    return Outcome::kRunning;
  }
  Outcome outcome = Outcome::kRunning;
  switch (phase_) {
    case Phase::kIdle:
      begin_call(here);
      break;
    case Phase::kLaneClock:
      try_lane(here);
      break;
    case Phase::kCheckPermit:
      outcome = check_permit(here);
      break;
    case Phase::kRenew:
      outcome = renew(here);
      break;
    case Phase::kLoad:
      seen_ = here.run.words[held_.source.offer.permit.worker];
      phase_ = Phase::kClock;
      break;
    case Phase::kClock:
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
  must_exceed_ = here.database.lineage.mark.last_id;
  order_breaks_ = here.database.order_breaks;
  permits_at_this_time_ = 0;
  wanted_ = here.scene.dice.one_of({1, 1, 1, 3});
  seen_ = here.run.words[fast_.worker];
  phase_ = wanted_ == 1 ? Phase::kLaneClock : Phase::kCheckPermit;
}

void Backend::try_lane(const Surroundings& here) {
  clock_ = here.clock;
  step_ = {.verdict = Verdict::kIssue, .position = seen_, .count = 1};
  planned_ = fast_;
  phase_ = fast_.lane.admits(seen_, clock_ * kNsPerMs, here.database.generation)
               ? Phase::kSwap
               : Phase::kCheckPermit;
}

Outcome Backend::check_permit(const Surroundings& here) {
  const Database& database = here.database;
  phase_ = Phase::kLoad;
  if (has_permit_ && held_.generation == database.generation) {
    return Outcome::kRunning;
  }
  drop_permit();
  if (database.standby && !here.terms.uses_registry) {
    return Outcome::kRefused;
  }

  const Layout& layout = here.scene.settings.layout;
  const UnixMs now = tick_start_at(layout, here.clock);
  const bool usable = database.published && database.published->terms == here.terms;
  held_ = {usable ? *database.published : Published{here.terms, {}, {}}, database.generation};
  Offer& offer = held_.source.offer;
  if (offer.permit.covers(now) && now < offer.refresh_at) {
    has_permit_ = true;
    return Outcome::kRunning;
  }

  grant_.reset();
  if (here.terms.uses_registry) {
    grant_ = here.run.keeper.hand_out(here.terms.range_in(layout), now);
    if (!grant_) {
      return Outcome::kRefused;
    }
    here.scene.judge.check_handed_out(here.run.name, *grant_);
  }
  const bool lock_is_taken = here.scene.dice.one_in(10);
  if (lock_is_taken && offer.permit.covers(now)) {
    offer.refresh_at = std::min(offer.permit.until, now + kLookAgainAfter);
    has_permit_ = true;
  } else {
    phase_ = Phase::kRenew;
  }
  return Outcome::kRunning;
}

Outcome Backend::renew(const Surroundings& here) {
  const auto published = here.database.renew(held_.source.terms, grant_,
                                             tick_start_at(here.scene.settings.layout, here.clock));
  if (!published) {
    return Outcome::kRefused;
  }
  held_.source = *published;
  has_permit_ = true;
  phase_ = Phase::kLoad;
  return Outcome::kRunning;
}

Outcome Backend::plan(const Surroundings& here) {
  const Layout& layout = here.scene.settings.layout;
  const Offer& offer = held_.source.offer;
  const Permit permit{offer.permit.worker, offer.permit.from, offer.refresh_at};
  if (std::exchange(clock_, here.clock) != here.clock) {
    permits_at_this_time_ = 0;
  }
  step_ = plan_step(layout, permit, seen_, clock_, wanted_);
  if (step_.verdict == Verdict::kIssue) {
    planned_ = {TickCache(layout, permit.worker, step_.position, held_.generation), permit.worker,
                held_.source.tenure};
    phase_ = Phase::kSwap;
    return Outcome::kRunning;
  }
  phase_ = Phase::kCheckPermit;
  if (step_.verdict != Verdict::kAfterPermit) {
    return wait_or_refuse(here);
  }
  here.scene.judge.require(++permits_at_this_time_ < kMostPermitsAtOneTime, "I4: a call spins");
  drop_permit();
  return Outcome::kRunning;
}

Outcome Backend::wait_or_refuse(const Surroundings& here) {
  const Settings& settings = here.scene.settings;
  const ClockPolicy policy{
      .max_clock_wait = settings.max_clock_wait,
      .lead = settings.window + (held_.source.terms.uses_registry ? kMaxClockOffset : 0)};
  const Millis wait = step_.resume_at - clock_;
  if (!policy.waits_for(settings.layout, step_, clock_)) {
    drop_permit();
    return wait > kFarAhead ? Outcome::kFarAhead : Outcome::kRefused;
  }
  here.scene.judge.require(wait > 0 && wait <= policy.longest_wait(settings.layout),
                           "I4: a wait is out of bounds");
  asleep_until_ = here.scene.time + wait;
  return Outcome::kRunning;
}

Outcome Backend::swap(const Surroundings& here) {
  Counter& word = here.run.words[planned_.worker];
  if (word != seen_) {
    phase_ = Phase::kCheckPermit;
    return Outcome::kRunning;
  }
  word = step_.position + step_.count;
  fast_ = planned_;
  for (std::int64_t i = 0; i < step_.count; ++i) {
    submit(here, fast_.lane.id_at(step_.position) + i * fast_.lane.stride());
  }
  return Outcome::kServed;
}

void Backend::submit(const Surroundings& here, Id id) {
  const Layout& layout = here.scene.settings.layout;
  const Fields fields = layout.decode(id);
  here.scene.judge.require(fast_.tenure.local || here.run.keeper.was_granted(
                                                     fields.worker, layout.start_of(fields.tick)),
                           "I4: an ID lies outside the server's grants");
  // A call that spans a retirement has no place in the order.
  const bool ordered = order_breaks_ == here.database.order_breaks;
  here.scene.judge.check({id, here.run.name, fast_.tenure, clock_, ordered ? must_exceed_ : kNoId},
                         here.database.lineage);
  here.database.note_issued(id, ordered, fast_.tenure.logged);
  must_exceed_ = id;
}

void Backend::drop_permit() {
  has_permit_ = false;
  fast_.lane = {};
}

}  // namespace idgen::sim
