// The library's entry point.
#include "pg/base/compat.h"
#include "pg/base/postgres_api.h"
#include "pg/runtime/settings.h"

extern "C" {
PG_MODULE_MAGIC;

// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier): PostgreSQL chose the name.
PGDLLEXPORT void _PG_init() {
  // A package may have been built against a later minor release than the one that loads it.
  if (pg_strtoint32(GetConfigOption("server_version_num", false, false)) < kOldestServer) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("idgen needs PostgreSQL %d.%d or later", kOldestServer / 10000,
                   kOldestServer % 10000),
            errhint("Install the latest minor release of PostgreSQL, and restart."));
  }
  idgen::pg::define_settings();
}
}
