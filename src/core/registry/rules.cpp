#include "core/registry/rules.h"

#include <algorithm>
#include <limits>

namespace idgen {
namespace {

// A lease that had run out when the era began may have gone to a holder whose grant was lost.
bool still_held(const RegistryRow& row, UnixMs until, const Era& era) {
  return row.mine && (row.era_began == era.began || until > era.began);
}

ClaimPlan grant(Worker worker, UnixMs previous_until, UnixMs now, Millis ttl) {
  const UnixMs from = std::max(previous_until, now);
  return {.outcome = ClaimOutcome::kGranted, .grant = {worker, from, from + ttl}};
}

}  // namespace

Era next_era(const Era& previous, UnixMs began, bool lossless, Millis longest_ttl) {
  // Rows tell eras apart by their beginning, whatever the clocks of the two nodes say.
  began = std::max(began, previous.began + 1);
  const UnixMs lost_grants_end = lossless ? 0 : began + longest_ttl + kSafetyMargin;
  return {.began = began, .claims_from = std::max(previous.claims_from, lost_grants_end)};
}

ClaimPlan plan_claim(std::span<const RegistryRow> rows, WorkerRange range, const Era& era,
                     UnixMs now, Millis ttl) {
  for (const RegistryRow& row : rows) {
    if (!row.renewed && range.contains(row.grant.worker) && still_held(row, row.grant.until, era)) {
      return {.outcome = ClaimOutcome::kGranted, .grant = row.grant};
    }
  }
  if (now < era.claims_from) {
    return {.outcome = ClaimOutcome::kRecovering, .retry_at = era.claims_from};
  }

  Worker lowest = range.first;
  UnixMs first_free_at = std::numeric_limits<UnixMs>::max();
  for (const RegistryRow& row : rows) {
    if (row.grant.worker != lowest || !range.contains(lowest)) {
      continue;
    }
    const UnixMs free_at = row.grant.until + kSafetyMargin;
    if (free_at <= now) {
      return grant(lowest, row.grant.until, now, ttl);
    }
    first_free_at = std::min(first_free_at, free_at);
    ++lowest;
  }
  if (range.contains(lowest)) {
    return grant(lowest, 0, now, ttl);
  }
  return {.outcome = ClaimOutcome::kNoneFree, .retry_at = first_free_at};
}

std::optional<Permit> plan_renewal(const RegistryRow& row, UnixMs replaces, const Era& era,
                                   UnixMs now, Millis ttl) {
  const UnixMs stored = row.grant.until;
  if (!still_held(row, std::max(stored, replaces), era)) {
    return std::nullopt;
  }
  if (row.same_attempt && replaces < stored) {
    return row.grant;
  }
  const bool lost_in_failover = row.era_began != era.began && replaces > stored &&
                                replaces <= std::max(era.claims_from, now + ttl);
  if (replaces != stored && !lost_in_failover) {
    return std::nullopt;
  }
  // Always later, so that a second copy of the holder finds the value changed.
  return Permit{row.grant.worker, row.grant.from, std::max(replaces + 1, now + ttl)};
}

std::optional<Permit> plan_release(const RegistryRow& row, UnixMs replaces, UnixMs used_until) {
  if (!row.mine || replaces != row.grant.until) {
    return std::nullopt;
  }
  return Permit{row.grant.worker, row.grant.from,
                std::clamp(used_until, row.grant.from, std::max(row.grant.from, row.grant.until))};
}

}  // namespace idgen
