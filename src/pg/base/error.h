// Each way in which idgen says no. The names and SQLSTATEs are public, and never change.
#pragma once

#include <array>
#include <cstddef>

#include "core/base/result.h"

namespace idgen::pg {

struct ErrorKind {
  const char* sqlstate;  // class SF: try another server, or later; class SN: fix something
  const char* name;      // of the alert, and of the state in idgen.status
  const char* message;
  const char* hint;
};

// In the order of ErrorCode.
inline constexpr auto kErrorKinds = std::to_array<ErrorKind>({
    {"SF001", "clock_moved_back", "clock moved back",
     "Retry on another server, or wait: service returns when the clock has caught up. If the clock "
     "is right now and was ahead before, run idgen.retire_worker()."},
    {"SF002", "checkpoint_ahead", "clock is behind the checkpoint",
     "Retry on another server, and correct this one's clock. If the clock is right now and was "
     "ahead before, run idgen.retire_worker()."},
    {"SF003", "sequence_exhausted", "gave up waiting for a tick with an unused ID",
     "Retry. Check that the clock runs, and that the layout has enough sequence bits for the "
     "load."},
    {"SF004", "busy", "gave up waiting for a lock of idgen",
     "Retry. Look in pg_locks for a session that holds or awaits a lock on an object in schema "
     "idgen."},
    {"SF005", "no_lease", "server has no lease from the registry",
     "Retry on another server. Check the registry, idgen.registry and the files that it names; "
     "service then returns by itself."},
    {"SF006", "no_free_worker", "no worker number is free",
     "Retry on another server, or after that time. See idgen.lease for who holds the numbers."},
    {"SF007", "clock_offset", "clock is too far from the registry's",
     "Retry on another server, and synchronize the clocks of this machine and the registry."},
    {"SF008", "no_keeper_slot", "no background worker slot is free for idgen",
     "Retry on another server, and raise max_worker_processes on this one."},
    {"SF009", "registry_recovering", "registry cannot grant safely now",
     "Retry on another server, or later. See idgen.synchronous_registry."},
    {"SF010", "lease_lost", "lease is no longer held",
     "Stop issuing under this worker number, and claim another with a new token."},
    {"SF011", "clock_before_epoch", "clock is before the layout's epoch",
     "Retry on another server, and correct this one's clock."},
    {"SN001", "bad_setting", "a setting of idgen cannot be used",
     "Correct it in the server's configuration, and reload."},
    {"SN002", "layout_mismatch", "layouts do not match",
     "Give the registry and every database that uses it the same layout, with idgen.configure()."},
    {"SN003", "layout_ended", "layout has run out of time",
     "If the clock is right, this database needs keys of another layout."},
    {"SN004", "layout_frozen", "layout cannot change once an ID has been issued",
     "Use another layout in a new database. To read IDs of another layout, pass it as the last "
     "argument."},
    {"SN005", "state_damaged", "stored state of idgen is damaged",
     "Undo the change to the objects in schema idgen."},
    {"SN006", "version_mismatch", "library and extension are of versions that do not fit",
     "Install the newer version's library, connect again, and run ALTER EXTENSION idgen UPDATE."},
    {"SN007", "registry_unusable", "database named by idgen.registry is not usable as a registry",
     "Run CREATE EXTENSION idgen there, and grant the role EXECUTE on idgen.claim, idgen.renew and "
     "idgen.release."},
});

static_assert(kErrorKinds.size() == static_cast<std::size_t>(ErrorCode::kRegistryUnusable) + 1);

[[nodiscard]] constexpr const ErrorKind& kind_of(ErrorCode code) {
  return kErrorKinds[static_cast<std::size_t>(code)];
}

[[noreturn]] void raise_error(const Error& error);

template <typename T>
T value_or_raise(const Result<T>& result) {
  if (!result) {
    raise_error(result.error());
  }
  return *result;
}

}  // namespace idgen::pg

// The value of a Result. If that is an error, the calling function returns it.
#define IDGEN_TRY(...)                \
  ({                                  \
    const auto tried = (__VA_ARGS__); \
    if (!tried) {                     \
      return tried.error();           \
    }                                 \
    *tried;                           \
  })
