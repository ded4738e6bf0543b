#include "pg/storage/layout_comment.h"

#include <algorithm>
#include <string_view>

#include "core/layout/text.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

// Dumps hold this, so it must not change.
constexpr std::string_view kMarker = "; idgen.layout(): ";

std::string_view extension_comment() {
  const char* comment = GetComment(get_extension_oid("idgen", true), ExtensionRelationId, 0);
  return comment != nullptr ? comment : "";
}

}  // namespace

Result<Layout> read_layout_comment() {
  std::string_view note = extension_comment();
  const std::size_t start = note.find(kMarker);
  if (start == std::string_view::npos) {
    return Layout{};
  }
  note.remove_prefix(start + kMarker.size());
  const ParsedLayout parsed = parse_layout(note);
  if (parsed.error != ParseError::kNone) {
    return Error{ErrorCode::kStateDamaged,
                 "idgen.stored_layout is empty, and the layout in the extension's comment is "
                 "not valid.",
                 "Run idgen.configure() with the right one."};
  }
  return parsed.layout;
}

void write_layout_comment(const Layout& layout) {
  if (const auto noted = read_layout_comment(); noted && *noted == layout) {
    return;
  }
  const std::string_view comment = extension_comment();
  const std::size_t kept = std::min(comment.find(kMarker), comment.size());
  CreateComments(
      get_extension_oid("idgen", false), ExtensionRelationId, 0,
      psprintf("%s%s%s", pnstrdup(comment.data(), kept), kMarker.data(), layout_text(layout)));
  CommandCounterIncrement();
}

}  // namespace idgen::pg
