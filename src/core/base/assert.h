// Assertions of what safety rests on. They are on in every build, so keep them off the usual call.
#pragma once

namespace idgen {

// Defined by the program that links the core. In a server it raises an error, so no ID is returned.
[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace idgen

#define IDGEN_ASSERT(condition) \
  ((condition) ? static_cast<void>(0) : ::idgen::assertion_failed(#condition, __FILE__, __LINE__))
