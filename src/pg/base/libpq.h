// Calls libpq without linking to it, which would make every new connection wait for it to load.
#pragma once

#include "pg/base/postgres_api.h"

// The libpq function of that name. PostgreSQL's replication module links to the server's own libpq,
// and a lookup in a library also searches those that it links to.
#define LIBPQ(function)                                                                       \
  [] {                                                                                        \
    static void* address = nullptr;                                                           \
    if (address == nullptr) {                                                                 \
      address = load_external_function("$libdir/libpqwalreceiver", #function, true, nullptr); \
    }                                                                                         \
    return reinterpret_cast<decltype(&(function))>(address);                                  \
  }()
