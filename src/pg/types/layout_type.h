// The SQL type snowflake_layout: a valid Layout, passed by reference.
#pragma once

#include "core/layout/layout.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

[[nodiscard]] inline Layout layout_from_datum(Datum datum) {
  return *reinterpret_cast<const Layout*>(DatumGetPointer(datum));
}

// Both results are palloc'd.
[[nodiscard]] Datum layout_datum(const Layout& layout);
[[nodiscard]] const char* layout_text(const Layout& layout);

extern "C" PGDLLEXPORT Datum snowflake_layout_in(FunctionCallInfo fcinfo);

}  // namespace idgen::pg
