// Whether a table has a key, by its index.
#pragma once

#include <cstdint>

#include "pg/base/postgres_api.h"

namespace idgen::pg {

// Looks in partitions and inheritance children too, and counts rows that are not yet committed. The
// column is a bigint. Raises an error if a table that could hold the key has no index for it.
[[nodiscard]] bool has_key(Oid table, const char* column, std::int64_t key);

}  // namespace idgen::pg
