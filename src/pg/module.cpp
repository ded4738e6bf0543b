// The library's entry point.
#include "pg/postgres_api.h"

extern "C" {
PG_MODULE_MAGIC;
}
