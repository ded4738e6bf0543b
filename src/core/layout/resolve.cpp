#include "core/layout/resolve.h"

#include "core/layout/rules.h"

namespace idgen {
namespace {

LayoutPlan plan_configure(const LayoutFacts& facts, const Layout& wanted) {
  const auto current = resolve_layout(facts).layout;
  if (facts.frozen && facts.frozen != wanted) {
    return {LayoutPlan::kRefuse, *facts.frozen, wanted};
  }
  if (current == wanted) {
    return {facts.row ? LayoutPlan::kKeep : LayoutPlan::kAddRow, wanted};
  }
  if (!facts.frozen && facts.used && current) {
    return {LayoutPlan::kRefuse, *current, wanted};
  }
  return {LayoutPlan::kReplaceRows, wanted};
}

// This overrules nothing that was chosen. A frozen layout has no row if its first ID was made in a
// read-only transaction.
LayoutPlan plan_require(const LayoutFacts& facts, const Layout& wanted, bool may_set) {
  const auto [source, current] = resolve_layout(facts);
  if (!current) {
    return {LayoutPlan::kUnreadable};
  }
  const bool is_open = source == LayoutSource::kDefault || source == LayoutSource::kNamed;
  if (is_open && facts.frozen) {
    return facts.frozen == wanted ? LayoutPlan{LayoutPlan::kAddRow, wanted}
                                  : LayoutPlan{LayoutPlan::kRefuse, *facts.frozen, wanted};
  }
  if (current == wanted) {
    return {source == LayoutSource::kNamed ? LayoutPlan::kAddRow : LayoutPlan::kKeep, wanted};
  }
  if (source == LayoutSource::kDefault && may_set && !facts.used) {
    return {LayoutPlan::kAddRow, wanted};
  }
  return {LayoutPlan::kRefuse, *current, wanted};
}

// The layout that a statement must leave in place, if there is one.
std::optional<Layout> layout_to_keep(const LayoutFacts& facts, const LayoutChange& change) {
  if (facts.frozen) {
    return facts.frozen;
  }
  // A copy is not frozen before its first ID, and an INSERT is how its layout arrives.
  if (!facts.used || change.kind == LayoutChange::kInserted) {
    return std::nullopt;
  }
  if (change.kind == LayoutChange::kRemoved) {
    return change.layout;
  }
  // The default may be no more than the empty table that a failed restore has left.
  const auto current = resolve_layout(facts).layout;
  return current != Layout{} ? current : std::nullopt;
}

LayoutPlan plan_statement(const LayoutFacts& facts, const LayoutChange& change) {
  const auto kept = layout_to_keep(facts, change);
  if (kept && change.kind == LayoutChange::kInserted && change.layout != kept) {
    return {LayoutPlan::kRefuse, *kept, change.layout};
  }
  // Without its row, the layout would be missing from a dump of the data and from a first sync.
  if (kept && !facts.row && change.kind != LayoutChange::kBeforeTruncate) {
    return {LayoutPlan::kAddRow, *kept};
  }
  const auto current = resolve_layout(facts).layout;
  if (!current) {
    return {LayoutPlan::kUnreadable};
  }
  if (kept && kept != current) {
    return {LayoutPlan::kRefuse, *kept, *current};
  }
  return {LayoutPlan::kKeep, *current};
}

}  // namespace

ResolvedLayout resolve_layout(const LayoutFacts& facts) {
  const auto from = [](LayoutSource source, const Layout& layout) {
    return can_generate(layout) ? ResolvedLayout{source, layout}
                                : ResolvedLayout{LayoutSource::kCannotGenerate, std::nullopt};
  };
  if (facts.other_row) {
    return {LayoutSource::kRowsDiffer, std::nullopt};
  }
  if (facts.row) {
    return from(LayoutSource::kRow, *facts.row);
  }
  if (facts.comment_invalid) {
    return {LayoutSource::kCommentInvalid, std::nullopt};
  }
  if (facts.comment) {
    return from(LayoutSource::kComment, *facts.comment);
  }
  if (facts.other_named) {
    return {LayoutSource::kNamesDiffer, std::nullopt};
  }
  return facts.named ? from(LayoutSource::kNamed, *facts.named) : from(LayoutSource::kDefault, {});
}

LayoutPlan plan_layout_change(const LayoutFacts& facts, const LayoutChange& change) {
  switch (change.kind) {
    case LayoutChange::kConfigure:
      return plan_configure(facts, change.layout);
    case LayoutChange::kRequire:
    case LayoutChange::kRequireOrSet:
      return plan_require(facts, change.layout, change.kind == LayoutChange::kRequireOrSet);
    default:
      return plan_statement(facts, change);
  }
}

}  // namespace idgen
