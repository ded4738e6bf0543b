// The library's entry point.
#include "pg/base/postgres_api.h"
#include "pg/runtime/settings.h"

extern "C" {
PG_MODULE_MAGIC;

// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier): PostgreSQL chose the name.
PGDLLEXPORT void _PG_init() { idgen::pg::define_settings(); }
}
