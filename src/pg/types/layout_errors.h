// Why a layout is refused, in words.
#pragma once

#include "core/layout/text.h"

namespace idgen::pg {

// The strings are constant or palloc'd.
struct LayoutRefusal {
  int sqlstate;
  const char* cause;
  const char* hint;
};

// The result has an error.
[[nodiscard]] LayoutRefusal explain_refusal(const ParsedLayout& parsed);

}  // namespace idgen::pg
