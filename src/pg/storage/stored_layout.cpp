#include "pg/storage/stored_layout.h"

#include <algorithm>
#include <string_view>

#include "core/layout/text.h"
#include "pg/base/row_builder.h"
#include "pg/storage/catalog.h"
#include "pg/storage/named_layouts.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

// The layout follows this at the end of the extension's comment, which is the one thing of ours
// that a schema-only dump carries and can restore twice. Dumps hold it, so it must not change.
constexpr std::string_view kMarker = "; idgen.layout(): ";

constexpr const char* kConfigureHint = "Run idgen.configure() with the right one.";

Layout cached;
bool cache_valid = false;
bool cached_is_recorded = false;  // in the row or the comment

std::string_view extension_comment() {
  const char* comment = GetComment(get_extension_oid("idgen", true), ExtensionRelationId, 0);
  return comment != nullptr ? comment : "";
}

LayoutFacts facts_in(std::string_view comment) {
  const std::size_t start = comment.find(kMarker);
  if (start == std::string_view::npos) {
    return {};
  }
  comment.remove_prefix(start + kMarker.size());
  const ParsedLayout parsed = parse_layout(comment);
  return parsed.error == ParseError::kNone ? LayoutFacts{.comment = parsed.layout}
                                           : LayoutFacts{.comment_invalid = true};
}

// Closes the table, which was opened with AccessShareLock.
Result<Layout> load_cache(Relation table) {
  on_extension_change(forget_database_layout);
  on_any_change([] { cache_valid = cache_valid && cached_is_recorded; });
  // The scan can take in an invalidation of what it has just read.
  const auto invalidations = SharedInvalidMessageCounter;
  const auto facts = read_stored_facts(table);
  const auto layout = resolved_layout(facts);
  cached_is_recorded = facts && (facts->row || facts->comment);
  cached = layout.value_or(cached);
  cache_valid = layout && invalidations == SharedInvalidMessageCounter;
  table_close(table, AccessShareLock);
  return layout;
}

}  // namespace

const Layout& database_layout() {
  if (!cache_valid) [[unlikely]] {
    value_or_raise(load_cache(table_open(relations().stored_layout, AccessShareLock)));
  }
  return cached;
}

Result<Layout> try_database_layout() {
  if (cache_valid) {
    return cached;
  }
  const Relations found = IDGEN_TRY(find_relations());
  return load_cache(IDGEN_TRY(try_open(found.stored_layout, AccessShareLock)));
}

bool layout_is_recorded() { return cached_is_recorded; }

void forget_database_layout() { cache_valid = false; }

Result<LayoutFacts> read_stored_facts(Relation table) {
  TupleDesc shape = RelationGetDescr(table);
  if (shape->natts < 1 || TupleDescAttr(shape, 0)->attisdropped ||
      TupleDescAttr(shape, 0)->attlen != sizeof(Layout)) {
    return Error{ErrorCode::kStateDamaged, "idgen.stored_layout has other columns."};
  }
  IDGEN_TRY(check_logged(table));
  LayoutFacts facts = facts_in(extension_comment());
  for_each_row(table, [&](HeapTuple row) {
    const Layout stored = layout_in_row(table, row);
    (facts.row && facts.row != stored ? facts.other_row : facts.row) = stored;
  });
  if (!facts.row && !facts.comment) {
    read_named_layouts(facts);
  }
  return facts;
}

Result<Layout> resolved_layout(const Result<LayoutFacts>& facts) {
  const auto [source, layout] = resolve_layout(IDGEN_TRY(facts));
  if (layout) {
    return *layout;
  }
  if (source == LayoutSource::kNamesDiffer) {
    return Error{
        ErrorCode::kLayoutMismatch,
        psprintf("The database has no layout yet, and its defaults name both \"%s\" and \"%s\".",
                 layout_text(facts->named.value_or(Layout{})),
                 layout_text(facts->other_named.value_or(Layout{}))),
        kConfigureHint};
  }
  if (source == LayoutSource::kCannotGenerate) {
    return Error{ErrorCode::kStateDamaged,
                 "The stored layout has too many worker bits to make IDs.", kConfigureHint};
  }
  return Error{ErrorCode::kStateDamaged,
               facts->row && facts->other_row
                   ? psprintf("idgen.stored_layout holds both \"%s\" and \"%s\".",
                              layout_text(*facts->row), layout_text(*facts->other_row))
                   : "idgen.stored_layout is empty, and the layout in the extension's comment is "
                     "not valid.",
               kConfigureHint};
}

Layout layout_in_row(Relation table, HeapTuple row) {
  const auto value = column(table, row, 1);
  if (!value) {
    raise_error({ErrorCode::kStateDamaged, "idgen.stored_layout holds a null."});
  }
  return layout_from_datum(*value);
}

HeapTuple layout_row(Relation table, const Layout& layout) {
  return RowBuilder().datum(layout_datum(layout)).tuple(RelationGetDescr(table));
}

void write_layout_comment(const Layout& layout) {
  const std::string_view comment = extension_comment();
  if (resolve_layout(facts_in(comment)).layout == layout) {
    return;
  }
  const std::size_t kept = std::min(comment.find(kMarker), comment.size());
  CreateComments(
      get_extension_oid("idgen", false), ExtensionRelationId, 0,
      psprintf("%s%s%s", pnstrdup(comment.data(), kept), kMarker.data(), layout_text(layout)));
  CommandCounterIncrement();
}

IDGEN_SQL_FUNCTION(idgen_layout) { return layout_datum(database_layout()); }

}  // namespace idgen::pg
