// What a failed assertion of the core does in the tests that have no server.
#include <cstdio>
#include <cstdlib>

#include "core/base/assert.h"

void idgen::assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}
