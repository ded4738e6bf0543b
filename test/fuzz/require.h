#pragma once

#include <cstdlib>

// libFuzzer keeps the input that aborts.
inline void require(bool condition) {
  if (!condition) {
    std::abort();
  }
}
