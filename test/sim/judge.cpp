#include "sim/judge.h"

#include <algorithm>
#include <cstdlib>

namespace idgen::sim {
namespace {

// Without a registry, only copies of one database on nearby timelines are certain to differ.
bool certain_to_differ(const Tenure& left, const Tenure& right) {
  const std::int64_t apart = std::abs(std::int64_t{left.holder.timeline} - right.holder.timeline);
  return left.holder.hash == right.holder.hash && apart > 0 && apart < hands_in(left.range) &&
         left.range.count == right.range.count && !left.forced && !right.forced && !left.crowded &&
         !right.crowded;
}

}  // namespace

Worker hands_in(WorkerRange range) {
  Worker hands = 1;
  while (hands * hands < range.count) {
    hands *= 2;
  }
  return hands;
}

void Lineage::branch(Serial new_name, Mark at) {
  ancestors.emplace_back(name, at.serial);
  for (auto& ancestor : ancestors) {
    ancestor.second = std::min(ancestor.second, at.serial);
  }
  name = new_name;
  mark = at;
}

bool Lineage::includes(Serial other, Serial serial) const {
  return other == name || std::any_of(ancestors.begin(), ancestors.end(), [&](const auto& each) {
           return each.first == other && serial <= each.second;
         });
}

void Judge::check(const Issue& issue, const Lineage& lineage) {
  const auto [first, last] = origins_.equal_range(issue.id);
  for (auto earlier = first; earlier != last; ++earlier) {
    require_of(issue.id, within_limits(earlier->second, issue, lineage), "I1: an ID was repeated");
  }
  require_of(issue.id, issue.id > issue.must_exceed, "I2: a database's IDs went back");
  require_of(issue.id, layout_.decode(issue.id).tick == layout_.tick_at(issue.clock),
             "I3: the clock did not show an ID's tick");
  origins_.emplace(issue.id, Origin{next_serial(), lineage.name, issue.run, issue.tenure});
}

bool Judge::within_limits(const Origin& first, const Issue& again, const Lineage& lineage) const {
  if (first.run == again.run) {
    return false;
  }
  if (!first.tenure.local && !again.tenure.local) {
    const Fields fields = layout_.decode(again.id);
    const UnixMs start = layout_.start_of(fields.tick);
    return is_shared({fields.worker, start, start + 1});
  }
  if (!lineage.includes(first.lineage, first.serial)) {
    return !first.tenure.local || !again.tenure.local ||
           !certain_to_differ(first.tenure, again.tenure);
  }
  // Limit: only the checkpoint links the time with a registry to the time without. A standby has
  // none, and a retirement lowers it, having forgotten the numbers granted before a restart. No
  // retirement here bars a granted number.
  return !first.tenure.logged || !again.tenure.logged ||
         (!first.tenure.local && first.serial < lineage.retired_at);
}

void Judge::check_handed_out(Serial run, const Permit& part) {
  bool known = false;
  for (auto& [holder, other] : handed_out_) {
    if (other.worker != part.worker) {
      continue;
    }
    const Permit overlap{part.worker, std::max(part.from, other.from),
                         std::min(part.until, other.until)};
    if (holder != run) {
      require(overlap.from >= overlap.until || is_shared(overlap),
              "I1: two servers' permits overlap");
    } else if (other.from == part.from) {
      other.until = std::max(other.until, part.until);
      known = true;
    }
  }
  if (!known) {
    handed_out_.emplace_back(run, part);
  }
}

bool Judge::is_shared(const Permit& part) const {
  return std::any_of(shared_.begin(), shared_.end(), [&](const Permit& grant) {
    return grant.worker == part.worker && grant.from <= part.from && part.until <= grant.until;
  });
}

void Judge::require(bool holds, const char* what) {
  if (!holds && violation_.empty()) {
    violation_ = what;
  }
}

void Judge::require_of(Id id, bool holds, const char* what) {
  if (!holds && violation_.empty()) {
    const Fields fields = layout_.decode(id);
    violation_ = std::string(what) + " (tick " + std::to_string(fields.tick) + ", worker " +
                 std::to_string(fields.worker) + ", sequence " + std::to_string(fields.sequence) +
                 ")";
  }
}

}  // namespace idgen::sim
