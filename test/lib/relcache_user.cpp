// Plays another extension: each call takes one more of the backend's few relcache callbacks.
#include "pg/base/postgres_api.h"

extern "C" {
PG_MODULE_MAGIC;
}

IDGEN_SQL_FUNCTION(take_relcache_callback) {
  CacheRegisterRelcacheCallback([](Datum /*argument*/, Oid /*relation*/) {}, 0);
  PG_RETURN_BOOL(true);
}
