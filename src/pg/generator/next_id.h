// next_snowflake(layout), for the rest of the library.
#pragma once

#include <cstdint>

#include "core/layout/layout.h"

namespace idgen::pg {

[[nodiscard]] std::int64_t next_id_of_layout(const Layout& layout);

}  // namespace idgen::pg
