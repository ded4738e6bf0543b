#include "sim/database.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace idgen::sim {

Database::Database(Scene& scene) : identity{.hash = scene.dice.bits()}, scene_(&scene) {
  lineage.name = scene.judge.next_serial();
}

LogPosition Database::raise(UnixMs time) {
  Stored& next = log_.write();
  next.checkpoint = std::max(next.checkpoint, time);
  return log_.end();
}

std::optional<Published> Database::renew(const PermitKey& terms, const std::optional<Permit>& grant,
                                         UnixMs now) {
  const Settings& settings = scene_->settings;
  if (!standby) {
    std::ignore = ledger_.reconcile(*this);
  }

  std::optional<LocalLease> local;
  Permit limits;
  if (grant) {
    limits = *grant;
    limits.from = std::max(limits.from, barred_until(scan(terms), grant->worker));
  } else {
    local = choose(terms, now);
    if (local->choice == Choice::kNoneFree) {
      return std::nullopt;
    }
    scene_->judge.require(local->choice != Choice::kKept || ledger_.written() > local->claimed_at,
                          "I2: the checkpoint seems to have been reset");
    limits = {local->worker, local->not_before, issuing_end(settings.layout)};
  }

  Published next{.terms = terms,
                 .offer = standby ? ledger_.offer_unlogged(limits, now, settings.window)
                                  : ledger_.offer(*this, limits, now, settings.window),
                 .tenure = {.logged = !standby}};
  // Limit: a standby's IDs are not ordered against its primary's.
  if (standby && last_id_logged_) {
    lineage.mark.last_id = kNoId;
    last_id_logged_ = false;
    ++order_breaks;
  }
  if (local && next.offer.permit.covers(now)) {
    next.tenure = record(terms, *local, now);
  }
  if (published && (published->terms != terms || published->offer.permit.worker != limits.worker)) {
    ++generation;
  }
  return published = next;
}

std::vector<LocalRow> Database::scan(const PermitKey& terms) const {
  std::vector<LocalRow> rows;
  rows.reserve(rows_.size());
  for (const Row& row : rows_) {
    const bool mine = row.valid_until == 0 && row.tenure.holder == identity &&
                      row.configured == terms.constraint.worker_id.has_value();
    rows.push_back({row.worker, mine, row.valid_from, row.valid_until});
  }
  std::sort(rows.begin(), rows.end(), [](const LocalRow& left, const LocalRow& right) {
    return std::tie(left.worker, left.valid_from) < std::tie(right.worker, right.valid_from);
  });
  return rows;
}

LocalLease Database::choose(const PermitKey& terms, UnixMs now) const {
  const ClaimRequest claimant{.hash = identity.hash,
                              .timeline = identity.timeline,
                              .range = terms.range_in(scene_->settings.layout),
                              .configured = terms.constraint.worker_id.has_value()};
  return choose_local_lease(scan(terms), claimant, now);
}

Tenure Database::record(const PermitKey& terms, const LocalLease& lease, UnixMs now) {
  const bool configured = terms.constraint.worker_id.has_value();
  if (lease.choice != Choice::kKept) {
    const WorkerRange range = terms.range_in(scene_->settings.layout);
    const Worker taken = numbers_taken(range);
    const Tenure tenure{.local = true,
                        .forced = configured || taken == range.count,
                        .crowded = taken >= range.count / hands_in(range),
                        .holder = identity,
                        .range = range};
    scene_->judge.require(tenure.forced || numbers_taken({lease.worker, 1}) == 0,
                          "I1: a number with a row was taken while others were free");
    append_durably({lease.worker, now, 0, configured, tenure});
    return tenure;
  }
  return std::find_if(rows_.rbegin(), rows_.rend(),
                      [&](const Row& row) {
                        return row.worker == lease.worker && row.valid_until == 0 &&
                               row.configured == configured;
                      })
      ->tenure;
}

void Database::append_durably(const Row& row) {
  rows_.push_back(row);
  log_.write().rows = rows_.size();
  flush_all();
}

bool Database::bar_used_numbers(const PermitKey& terms, UnixMs now) {
  const UnixMs until = std::max({ledger_.high_water(), read(), now + 1});
  const std::vector<LocalRow> rows = scan(terms);
  std::vector<Row> bars;
  if (!terms.constraint.worker_id && !terms.uses_registry) {
    if (const LocalLease next = choose(terms, now); next.choice == Choice::kNew) {
      bars.push_back({next.worker, now, until});
    }
  }
  for (const LocalRow& row : rows) {
    if (row.valid_until == 0 && row.valid_from >= barred_until(rows, row.worker)) {
      if (row.worker == terms.constraint.worker_id) {
        return false;
      }
      bars.push_back({row.worker, row.valid_from, std::max(until, row.valid_from + 1)});
    }
  }
  for (const Row& bar : bars) {
    append_durably(bar);
  }
  return true;
}

void Database::lower_checkpoint_to(UnixMs time) {
  Stored& next = log_.write();
  next.checkpoint = time;
  next.mark.last_id = lineage.mark.last_id = kNoId;
  flush_all();
  lineage.retired_at = scene_->judge.next_serial();
  ledger_.restart_at(time);
  published.reset();
  ++generation;
  ++order_breaks;
}

void Database::crash() {
  log_.crash(scene_->dice);
  rows_.resize(log_.latest().rows);
  ledger_ = {};
  published.reset();
  // Limit: a standby has no checkpoint of its own, so its order does not outlast a restart.
  if (!last_id_logged_) {
    lineage.mark.last_id = kNoId;
  }
}

void Database::fall_behind(LogPosition lag) {
  log_.fall_behind(lag);
  lineage.mark = log_.durable().mark;
  last_id_logged_ = true;
}

void Database::note_issued(Id id, bool ordered, bool logged) {
  lineage.mark.serial = scene_->judge.next_serial();
  if (ordered && id > lineage.mark.last_id) {
    lineage.mark.last_id = id;
    last_id_logged_ = logged;
  }
  if (last_id_logged_) {
    log_.durable().mark = lineage.mark;
  }
}

Worker Database::numbers_taken(WorkerRange range) const {
  std::uint64_t taken = 0;
  for (const Row& row : rows_) {
    taken |= range.contains(row.worker) ? std::uint64_t{1} << row.worker : 0;
  }
  return std::popcount(taken);
}

}  // namespace idgen::sim
