// Gets a backend its next permit, a few times a second under load.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/generator.h"
#include "pg/shared_state.h"

namespace idgen::pg {

struct BackendPermit {
  Terms terms;
  Permit permit;  // may not have begun, and is then empty
  std::atomic<Word>* word;
  std::uint64_t generation;  // of the database's state
};

// Raises the refusal if there is none to be had within a bounded wait.
[[nodiscard]] BackendPermit obtain_permit();

}  // namespace idgen::pg
