// The layouts that defaults name, as in DEFAULT next_snowflake('js53').
#pragma once

#include "core/layout/resolve.h"

namespace idgen::pg {

// Sets `named` and `other_named`, from the defaults of permanent tables and of domains. It reads
// only catalogs, and runs no code of the user's.
void read_named_layouts(LayoutFacts& facts);

}  // namespace idgen::pg
