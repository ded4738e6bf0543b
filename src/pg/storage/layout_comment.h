// A copy of the layout at the end of the extension's comment. That is the one thing of ours that a
// schema-only dump carries and can restore twice, and no clean-up of tables reaches it.
#pragma once

#include <optional>

#include "core/layout/layout.h"
#include "pg/base/error.h"

namespace idgen::pg {

// No note means the default.
Result<Layout> read_layout_comment();

// Keeps the rest of the comment, and writes nothing if the note says so already.
void write_layout_comment(const Layout& layout);

}  // namespace idgen::pg
