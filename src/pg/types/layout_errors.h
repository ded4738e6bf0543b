// The messages for a layout that is not valid, or cannot make IDs.
#pragma once

#include "core/layout/text.h"
#include "pg/base/error.h"

namespace idgen::pg {

// The strings are constant or palloc'd.
struct LayoutError {
  int sqlstate;
  const char* cause;
  const char* hint;
};

// The result has an error.
[[nodiscard]] LayoutError describe_error(const ParsedLayout& parsed);

// Whether the layout can express the present.
Result<> check_layout_life(const Layout& layout, UnixMs now);

[[nodiscard]] bool ends_within_a_year(const Layout& layout, UnixMs now);

// Raises an error for a layout that can only read IDs.
void check_can_generate(const Layout& layout);

// Warns of a layout that is valid, but hardly what its writer meant.
void warn_if_miscopied(const Layout& layout);

}  // namespace idgen::pg
