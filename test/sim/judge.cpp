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
    return std::any_of(shared_.begin(), shared_.end(), [&](const Permit& grant) {
      return grant.worker == fields.worker && grant.covers(layout_.start_of(fields.tick));
    });
  }
  if (!lineage.includes(first.lineage, first.serial)) {
    return !first.tenure.local || !again.tenure.local ||
           !certain_to_differ(first.tenure, again.tenure);
  }
  // Limit: only the checkpoint links the time with a registry to the time without. A standby has
  // none, and a retirement lowers it without barring the registry's numbers.
  return !first.tenure.logged || !again.tenure.logged ||
         (!first.tenure.local && first.serial < lineage.retired_at);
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
