#include "core/registry/rules.h"

#include <algorithm>

#include "core/base/assert.h"

namespace idgen {
namespace {

using Outcome = ClaimPlan::Outcome;

// A lease that had run out when the era began may have gone to a holder whose grant was lost.
bool still_held(const Grant& grant, const Nonce& token, UnixMs until, const Era& era) {
  return grant.token == token && (grant.era_began == era.began || until > era.began);
}

EraRow latest_of(std::span<const EraRow> eras) {
  const auto began = [](const EraRow& row) { return row.era.began; };
  return eras.empty() ? EraRow{} : std::ranges::max(eras, {}, began);
}

}  // namespace

ClaimPlan plan_claim(std::span<const Grant> grants, std::span<const LocalRow> own,
                     const Nonce& token, WorkerRange range, const Era& era, UnixMs now, Millis ttl,
                     std::optional<Worker> reserved) {
  const auto granted = [&](const Lease& lease) {
    IDGEN_ASSERT(range.contains(lease.worker));
    return ClaimPlan{Outcome::kGranted, {lease, now, era.began, token}};
  };
  for (const Grant& grant : grants) {
    if (!grant.attempt && range.contains(grant.lease.worker) &&
        still_held(grant, token, grant.lease.until, era)) {
      return granted(grant.lease);
    }
  }
  if (now < era.claims_from) {
    return {.outcome = Outcome::kRecovering, .retry_at = era.claims_from};
  }

  // Out of order, a number that is taken would pass for one that has no row.
  IDGEN_ASSERT(
      std::ranges::is_sorted(grants, {}, [](const Grant& row) { return row.lease.worker; }));
  const LiveClaims live(own, now - kSafetyMargin);
  auto grant = grants.begin();
  UnixMs first_free_at = 0;
  for (Worker worker = range.first; range.contains(worker); ++worker) {
    while (grant != grants.end() && grant->lease.worker < worker) {
      ++grant;
    }
    if (live.has_number(worker) || worker == reserved) {
      continue;
    }
    const bool has_grant = grant != grants.end() && grant->lease.worker == worker;
    const UnixMs free_at =
        std::max(retired_until(own, worker), has_grant ? grant->lease.until + kSafetyMargin : 0);
    if (now >= free_at) {
      return granted({worker, now, now + ttl});
    }
    first_free_at = first_free_at != 0 ? std::min(first_free_at, free_at) : free_at;
  }
  return {.outcome = Outcome::kNoneFree, .retry_at = first_free_at};
}

std::optional<Grant> plan_renewal(const Grant& stored, std::span<const LocalRow> own,
                                  const Nonce& token, UnixMs replaces, const Nonce& attempt,
                                  const Era& era, UnixMs now, Millis ttl) {
  Lease lease = stored.lease;
  const bool taken_by_database = last_claimed(own, lease.worker) >= lease.until;
  if (taken_by_database || !still_held(stored, token, std::max(lease.until, replaces), era)) {
    return std::nullopt;
  }
  const bool reply_was_lost = stored.attempt == attempt && replaces < lease.until;
  const bool lost_in_failover = stored.era_began != era.began && replaces > lease.until &&
                                replaces <= std::max(era.claims_from, now + ttl);
  if (replaces == lease.until || lost_in_failover) {
    // Always later, so that a second copy of the holder finds the end changed.
    lease.until = std::max(replaces + 1, now + ttl);
  } else if (!reply_was_lost) {
    return std::nullopt;
  }
  IDGEN_ASSERT(lease.until >= stored.lease.until);
  return Grant{lease, now, era.began, token, attempt};
}

std::optional<Grant> plan_release(const Grant& stored, const Nonce& token, UnixMs replaces,
                                  UnixMs used_until, UnixMs now) {
  Lease lease = stored.lease;
  if (stored.token != token || replaces != lease.until) {
    return std::nullopt;
  }
  lease.until = std::max(lease.from, std::min(used_until, lease.until));
  return Grant{lease, now, stored.era_began};
}

// An earlier era of this copy does not count: after a failover and back, grants may have been lost.
std::optional<Era> current_era(std::span<const EraRow> eras, const RegistryCopy& here) {
  const EraRow latest = latest_of(eras);
  return latest.copy == here ? std::optional{latest.era} : std::nullopt;
}

Era plan_era(const EraFacts& facts) {
  const auto [last, last_era] = latest_of(facts.eras);
  const RegistryCopy& here = facts.here;
  const bool same_database = last.system == here.system && last.database == here.database;

  UnixMs last_grant = 0;
  Millis longest_ttl = facts.ttl;
  for (const Grant& grant : facts.grants) {
    last_grant = std::max(last_grant, grant.written_at);
    longest_ttl = std::max(longest_ttl, grant.lease.until - grant.written_at);
  }
  const auto era_from = [&, previous = last_era](UnixMs began, bool lossless) {
    // Grants tell eras apart by their beginning, whatever the clocks of two nodes say.
    began = std::max(began, previous.began + 1);
    const UnixMs lost_grants_end = lossless ? 0 : began + longest_ttl + kSafetyMargin;
    return Era{began, std::max(previous.claims_from, lost_grants_end)};
  };

  const bool used = !facts.eras.empty() || !facts.grants.empty();
  if (used && !(same_database && facts.promoted_since_start)) {
    // A restore, a copy, or a failover without a promotion: nothing tells what was lost, or when.
    return era_from(facts.now, false);
  }
  if (here.timeline == 1) {
    return era_from(0, true);
  }
  // A promotion that seems older than a grant, or lies in the future, was timed by a wrong clock.
  const bool well_timed = last_grant <= facts.timeline_began && facts.timeline_began <= facts.now;
  return era_from(well_timed ? facts.timeline_began : facts.now, facts.synchronous);
}

}  // namespace idgen
