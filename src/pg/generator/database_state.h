// What the generator keeps in shared memory: each database's permit issuer, and the counters.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "core/generator/permit_issuer.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

// A copy of this database's issuer.
[[nodiscard]] PermitIssuer read_issuer();

// Only the holder of the database lock may change the issuer. If it fails before it has written
// its copy back, the next holder takes what it stored for the work of an earlier run.
void write_issuer_and_unlock(const PermitIssuer& issuer);

// The issuer's generation, for reading without a lock.
[[nodiscard]] const std::atomic<Generation>& permit_generation();

// The layout of the last permit, if that was made for this installation of the extension.
[[nodiscard]] std::optional<Layout> layout_in_use(Oid checkpoint);

// All databases with this layout and number share the counter, and so cannot collide. It is kept
// until the server stops: after a DROP DATABASE, nothing else remembers the IDs.
[[nodiscard]] std::atomic<Counter>& counter_of(const Layout& layout, Worker worker);

// Its value, or zero if it has not been made.
[[nodiscard]] Counter read_counter(const Layout& layout, Worker worker);

struct CallCounts {
  std::atomic<std::int64_t> clock_waits;
  std::atomic<std::int64_t> sequence_waits;
  std::atomic<std::int64_t> refusals;
};

[[nodiscard]] CallCounts& call_counts();

// Counts a refusal to issue, alerts, and raises the error.
[[noreturn]] void refuse(const Error& error);

}  // namespace idgen::pg
