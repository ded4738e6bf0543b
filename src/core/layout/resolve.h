// Which layout a database has, and which changes of it are allowed.
//
// A database records its layout in three places, since no single one survives everything. The row
// of idgen.stored_layout travels with the data, and the extension's comment with the schema. The
// frozen layout is written with the first ID and stays in the database, whatever is restored.
// With neither a row nor a comment, the layout is the one that the defaults of its tables name.
#pragma once

#include <cstdint>
#include <optional>

#include "core/layout/layout.h"

namespace idgen {

struct LayoutFacts {
  std::optional<Layout> row{};
  std::optional<Layout> other_row{};  // one that differs from the first
  std::optional<Layout> comment{};
  bool comment_invalid = false;   // it has the marker, but no layout after it
  std::optional<Layout> named{};  // by a default
  std::optional<Layout> other_named{};

  // These two matter only to a change.
  std::optional<Layout> frozen{};
  bool used = false;  // it has a checkpoint or leases, which a copy has before its first ID
};

enum class LayoutSource : std::uint8_t {
  kRow,
  kComment,
  kNamed,
  kDefault,
  kRowsDiffer,
  kNamesDiffer,
  kCommentInvalid,
  kCannotGenerate,  // the layout only reads IDs
};

struct ResolvedLayout {
  LayoutSource source;
  std::optional<Layout> layout;  // empty for the last four sources

  bool operator==(const ResolvedLayout&) const = default;
};

[[nodiscard]] ResolvedLayout resolve_layout(const LayoutFacts& facts);

struct LayoutChange {
  enum Kind : std::uint8_t {
    // Requests for `layout`.
    kConfigure,     // idgen.configure()
    kRequire,       // next_snowflake(layout)
    kRequireOrSet,  // the same, by a role that may configure
    // Statements on the table, which the facts already show, except before a TRUNCATE.
    kInserted,  // `layout` is the new row's
    kRemoved,   // by UPDATE or DELETE; `layout` is the old row's
    kBeforeTruncate,
    kAfterTruncate,
  };

  Kind kind;
  Layout layout{};
};

struct LayoutPlan {
  enum Action : std::uint8_t { kKeep, kAddRow, kReplaceRows, kRefuse, kUnreadable };

  Action action;
  Layout layout{};   // the database's from now on
  Layout refused{};  // with kRefuse

  bool operator==(const LayoutPlan&) const = default;
};

[[nodiscard]] LayoutPlan plan_layout_change(const LayoutFacts& facts, const LayoutChange& change);

}  // namespace idgen
