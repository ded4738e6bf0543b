// Catching PostgreSQL's errors, which is safe only around a subtransaction.
#pragma once

#include <cstdint>

#include "pg/base/postgres_api.h"

namespace idgen::pg {

enum class OnSuccess : std::uint8_t { kCommit, kRollBack };

// Returns the error that `work` raised, or null.
template <typename Work>
ErrorData* in_subtransaction(OnSuccess on_success, const Work& work) {
  MemoryContext memory = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  ErrorData* volatile error = nullptr;
  BeginInternalSubTransaction(nullptr);
  MemoryContextSwitchTo(memory);
  PG_TRY();
  { work(); }
  PG_CATCH();
  {
    MemoryContextSwitchTo(memory);
    error = CopyErrorData();
    FlushErrorState();
  }
  PG_END_TRY();
  if (error == nullptr && on_success == OnSuccess::kCommit) {
    ReleaseCurrentSubTransaction();
  } else {
    RollbackAndReleaseCurrentSubTransaction();
  }
  MemoryContextSwitchTo(memory);
  CurrentResourceOwner = owner;
  return error;
}

inline ErrorData* pass_on_cancel(ErrorData* error) {
  if (error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED) {
    ReThrowError(error);
  }
  return error;
}

// For work that is undone in any case.
template <typename Work>
[[nodiscard]] const ErrorData* attempt(const Work& work) {
  return pass_on_cancel(in_subtransaction(OnSuccess::kRollBack, work));
}

}  // namespace idgen::pg
