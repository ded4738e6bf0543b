#include "core/layout/resolve.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace idgen {
namespace {

constexpr Layout kDefault{};
constexpr Layout kA{.epoch = 1};
constexpr Layout kB{.epoch = 2};

TEST(ResolveLayout, PrefersTheRowToTheCommentToTheDefault) {
  using Source = LayoutSource;
  const std::vector<std::pair<LayoutFacts, ResolvedLayout>> cases{
      {{}, {Source::kDefault, Layout{}}},
      {{.frozen = kA, .used = true}, {Source::kDefault, Layout{}}},
      {{.comment = kA}, {Source::kComment, kA}},
      {{.row = kA}, {Source::kRow, kA}},
      {{.row = kA, .comment = kB}, {Source::kRow, kA}},
      {{.row = kA, .comment_invalid = true}, {Source::kRow, kA}},
      {{.named = kA}, {Source::kNamed, kA}},
      {{.comment = kB, .named = kA}, {Source::kComment, kB}},
      {{.named = kA, .other_named = kB}, {Source::kNamesDiffer, std::nullopt}},
      {{.comment_invalid = true}, {Source::kCommentInvalid, std::nullopt}},
      {{.row = kA, .other_row = kB, .comment = kA}, {Source::kRowsDiffer, std::nullopt}},
  };
  for (const auto& row : cases) {
    EXPECT_EQ(resolve_layout(row.first), row.second) << "case " << &row - cases.data();
  }
}

using enum LayoutChange::Kind;
using enum LayoutPlan::Action;

struct Case {
  const char* name;
  LayoutFacts facts;
  LayoutChange change;
  LayoutPlan plan;
};

void expect_plans(const std::vector<Case>& cases) {
  for (const auto& [name, facts, change, plan] : cases) {
    EXPECT_EQ(plan_layout_change(facts, change), plan) << name;
  }
}

TEST(PlanLayoutChange, Configure) {
  constexpr LayoutChange kToA{kConfigure, kA};
  expect_plans({
      {"new", {}, kToA, {kReplaceRows, kA}},
      {"the default gets a row", {}, {kConfigure, kDefault}, {kAddRow, kDefault}},
      {"unused", {.row = kB}, kToA, {kReplaceRows, kA}},
      {"again", {.row = kA, .frozen = kA}, kToA, {kKeep, kA}},
      {"after a schema's restore", {.comment = kA}, kToA, {kAddRow, kA}},
      {"frozen", {.row = kB, .frozen = kB}, kToA, {kRefuse, kB, kA}},
      {"a copy", {.row = kB, .used = true}, kToA, {kRefuse, kB, kA}},
      {"a forced row is not confirmed", {.row = kA, .frozen = kB}, kToA, {kRefuse, kB, kA}},
      {"but repaired", {.row = kB, .frozen = kA, .used = true}, kToA, {kReplaceRows, kA}},
      {"two rows", {.row = kA, .other_row = kB, .used = true}, kToA, {kReplaceRows, kA}},
      {"a bad comment", {.comment_invalid = true, .used = true}, kToA, {kReplaceRows, kA}},
  });
}

TEST(PlanLayoutChange, Require) {
  constexpr LayoutChange kOfA{kRequireOrSet, kA};
  expect_plans({
      {"new", {}, kOfA, {kAddRow, kA}},
      {"the default", {}, {kRequire, kDefault}, {kKeep, kDefault}},
      {"the same", {.row = kA, .frozen = kA}, kOfA, {kKeep, kA}},
      {"the same, by the comment", {.comment = kA}, kOfA, {kKeep, kA}},
      {"configured", {.row = kB}, kOfA, {kRefuse, kB, kA}},
      {"configured as the default", {.row = kDefault}, kOfA, {kRefuse, kDefault, kA}},
      {"configured, by the comment", {.comment = kB}, kOfA, {kRefuse, kB, kA}},
      {"a copy", {.used = true}, kOfA, {kRefuse, kDefault, kA}},
      {"by a role that may not configure", {}, {kRequire, kA}, {kRefuse, kDefault, kA}},
      {"named by a default", {.named = kA}, {kRequire, kA}, {kAddRow, kA}},
      {"a default names another", {.named = kB}, kOfA, {kRefuse, kB, kA}},
      {"frozen", {.frozen = kDefault}, kOfA, {kRefuse, kDefault, kA}},
      {"a migration that rolled back", {.frozen = kA, .used = true}, kOfA, {kAddRow, kA}},
      {"two rows", {.row = kA, .other_row = kB}, kOfA, {kUnreadable}},
  });
}

TEST(PlanLayoutChange, Statements) {
  expect_plans({
      {"a restore", {.row = kA, .used = true}, {kInserted, kA}, {kKeep, kA}},
      {"a second restore", {.row = kA, .other_row = kB}, {kInserted, kB}, {kUnreadable}},
      {"into a frozen database", {.row = kB, .frozen = kA}, {kInserted, kB}, {kRefuse, kA, kB}},
      {"beside its row",
       {.row = kA, .other_row = kB, .frozen = kA},
       {kInserted, kB},
       {kRefuse, kA, kB}},
      {"an update before use", {.row = kB}, {kRemoved, kA}, {kKeep, kB}},
      {"an update of a copy", {.row = kB, .used = true}, {kRemoved, kA}, {kRefuse, kA, kB}},
      {"a delete before use", {.comment = kA}, {kRemoved, kA}, {kKeep, kA}},
      {"a delete in a copy", {.used = true}, {kRemoved, kA}, {kAddRow, kA}},
      {"before TRUNCATE", {.row = kA, .frozen = kA}, {kBeforeTruncate}, {kKeep, kA}},
      {"of an empty table", {.comment = kA, .frozen = kA}, {kBeforeTruncate}, {kKeep, kA}},
      {"after TRUNCATE", {.frozen = kA}, {kAfterTruncate}, {kAddRow, kA}},
      {"of a copy", {.comment = kA, .used = true}, {kAfterTruncate}, {kAddRow, kA}},
      {"of a failed restore", {.used = true}, {kAfterTruncate}, {kKeep, kDefault}},
  });
}

TEST(PlanLayoutChange, NeverLeavesAFrozenLayout) {
  const std::array<std::optional<Layout>, 4> values{std::nullopt, kDefault, kA, kB};
  for (const auto& row : values) {
    for (const auto& comment : values) {
      for (const auto kind : {kConfigure, kInserted, kRemoved, kBeforeTruncate, kAfterTruncate}) {
        for (const Layout& layout : {kDefault, kA, kB}) {
          const LayoutPlan plan =
              plan_layout_change({.row = row, .comment = comment, .frozen = kA}, {kind, layout});
          EXPECT_EQ(plan.layout, kA);
        }
      }
    }
  }
}

}  // namespace
}  // namespace idgen
