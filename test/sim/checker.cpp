#include "sim/checker.h"

#include <algorithm>

namespace idgen::sim {

void History::branch(Serial new_name) {
  ancestors.emplace_back(name, progress.serial);
  for (auto& ancestor : ancestors) {
    ancestor.second = std::min(ancestor.second, progress.serial);
  }
  name = new_name;
}

bool History::includes(Serial other, Serial serial) const {
  return other == name || std::any_of(ancestors.begin(), ancestors.end(), [&](const auto& each) {
           return each.first == other && serial <= each.second;
         });
}

void Checker::check(const Issue& issue, const History& history) {
  const auto [first, last] = origins_.equal_range(issue.id);
  for (auto earlier = first; earlier != last; ++earlier) {
    require_of(issue.id, within_limits(earlier->second, issue, history), "an ID was repeated");
  }
  require_of(issue.id, issue.id > issue.must_exceed, "a database's IDs went back");
  require_of(issue.id, layout_.decode(issue.id).tick == layout_.tick_at(issue.clock),
             "the clock did not show an ID's tick");
  const Source& source = issue.source;
  origins_.emplace(issue.id, Origin{next_serial(), history.name, issue.run, issue.machine,
                                    source.made_at, source.local(), source.logged});
}

bool Checker::within_limits(const Origin& first, const Issue& again, const History& history) const {
  const Fields fields = layout_.decode(again.id);
  if (first.run == again.run) {
    return false;
  }
  if (!first.local && !again.source.local()) {
    const UnixMs start = layout_.start_of(fields.tick);
    return may_overlap({fields.worker, start, start + 1});
  }
  // Limit: servers that run side by side differ only by chance. Two databases of one server have
  // only the clock to keep them apart over a restart, which here can take less than a millisecond.
  if (!history.includes(first.history, first.serial)) {
    return first.machine != again.machine || layout_.tick_ms == 1 ||
           layout_.start_of(fields.tick) <= again.clock_was_at;
  }
  // Limit: only the checkpoint links the time with a registry to the time without, and a standby
  // has none.
  if (!first.logged || !again.source.logged) {
    return true;
  }
  return std::any_of(history.losses.begin(), history.losses.end(), [&](const Loss& loss) {
    const bool kept = !first.local && first.run == loss.kept_run && first.serial < loss.at &&
                      fields.worker == loss.kept_worker;
    return first.permit_made_at < loss.at && !kept &&
           ((first.local ? loss.local : loss.granted) & bit_of(fields.worker)) != 0;
  });
}

void Checker::check_claim(const Claim& claim) {
  if (claim.forced) {
    return;
  }
  for (const Claim& other : claims_) {
    if (other.holder != claim.holder && other.range.count == 64 && claim.range.count == 64) {
      draws_.alike += other.worker == claim.worker ? 1 : 0;
      draws_.expected += 1.0 / std::max(claim.free, other.free);
    }
  }
  claims_.push_back(claim);
}

void Checker::check_taken(Serial run, const Lease& part) {
  bool known = false;
  for (auto& [holder, other] : taken_) {
    if (other.worker != part.worker) {
      continue;
    }
    const Lease overlap{part.worker, std::max(part.from, other.from),
                        std::min(part.until, other.until)};
    if (holder != run) {
      require(overlap.from >= overlap.until || may_overlap(overlap), "two servers' leases overlap");
    } else if (other.from == part.from) {
      other.until = std::max(other.until, part.until);
      known = true;
    }
  }
  if (!known) {
    taken_.emplace_back(run, part);
  }
}

bool Checker::may_overlap(const Lease& part) const {
  return std::any_of(overlaps_.begin(), overlaps_.end(), [&](const Lease& lease) {
    return lease.worker == part.worker && lease.from <= part.from && part.until <= lease.until;
  });
}

void Checker::require(bool holds, const char* what) {
  if (!holds && violation_.empty()) {
    violation_ = what;
  }
}

void Checker::require_of(Id id, bool holds, const char* what) {
  if (!holds && violation_.empty()) {
    const Fields fields = layout_.decode(id);
    violation_ = std::string(what) + " (tick " + std::to_string(fields.tick) + ", worker " +
                 std::to_string(fields.worker) + ", sequence " + std::to_string(fields.sequence) +
                 ")";
  }
}

}  // namespace idgen::sim
