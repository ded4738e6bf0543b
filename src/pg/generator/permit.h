// Gets a backend its next permit, a few times a second under load.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/generator/step.h"
#include "pg/runtime/shared_state.h"

namespace idgen::pg {

struct BackendPermit {
  PermitKey terms;
  Permit permit;  // may not have begun, and is then empty
  std::atomic<Counter>* word;
  std::uint64_t generation;  // of the database's state
};

// Raises the refusal if there is none to be had within a bounded wait.
[[nodiscard]] BackendPermit obtain_permit();

}  // namespace idgen::pg
