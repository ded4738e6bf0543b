// Shared memory, attached on first use. Its objects never move.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "core/generator/high_water_mark.h"
#include "core/generator/step.h"
#include "core/registry/lease_client.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"
#include "pg/runtime/settings.h"

namespace idgen::pg {

static_assert(std::atomic<Counter>::is_always_lock_free);

// Raise this whenever a struct below changes: backends of two releases can run side by side.
inline constexpr int kSharedStateVersion = 1;

using Text = std::array<char, 512>;

struct Event {
  UnixMs at;
  Millis logged_at;  // monotonic
  Oid database;
  int pid;
  std::int64_t repeats;
  NameData kind;
  Text message;
};

struct EventRing {
  std::uint64_t count;
  std::array<Event, 64> events;
};

struct ClockState {
  std::optional<std::int64_t> wall_lead_ns;  // over the monotonic clock
  std::optional<Millis> jumped_at;           // monotonic
  std::int64_t jumps;
  std::int64_t registry_offset_ns;
  Millis registry_offset_expires_at;  // monotonic
};

// Why the keeper's last request came to nothing.
struct KeeperFailure {
  ErrorCode code;
  Text detail;
  Layout layout;
  WorkerConstraint constraint;
  Millis since;  // monotonic; of the first failure in a row
};

struct KeeperState {
  int pid;
  Latch* latch;
  Millis launch_after;  // monotonic; until then one may be on its way
  std::optional<Layout> wanted_layout;
  Layout granted_layout;
  LeaseClient holder;
  bool retire;
  std::optional<KeeperFailure> failure;
};

struct ServerState {
  LWLock lock;  // guards the rest, and each database's `published`; held only to copy
  std::optional<WorkerConfig> identity;
  KeeperState keeper;
  ClockState clock;
  EventRing ring;
};

// What an offer was made for.
struct PermitKey {
  Oid checkpoint;  // tells one installation of the extension from the next
  Layout layout;
  WorkerConfig identity;

  bool operator==(const PermitKey&) const = default;
};

struct Published {
  PermitKey terms;
  Offer offer;
  UnixMs checkpoint;  // as last written
};

struct DatabaseState {
  Oid key;

  // Guarded by the database lock.
  HighWaterMark ledger;
  PermitKey terms;             // of the last lease
  Worker claimed = kNoWorker;  // the last number that was picked automatically
  Permit lease;                // stands in while the lease table is locked

  std::optional<Published> published;
  std::atomic<std::uint64_t> generation;  // moves on when backends should drop their permits

  std::atomic<std::int64_t> clock_waits;
  std::atomic<std::int64_t> sequence_waits;
  std::atomic<std::int64_t> refusals;
};

[[nodiscard]] ServerState& server_state();
[[nodiscard]] DatabaseState& database_state();

// An ID space's word. It is kept until the server stops: no other record of its IDs may remain.
[[nodiscard]] std::atomic<Counter>& counter_of(const Layout& layout, Worker worker);

// Runs the function under the server state's lock. It should only copy and compare.
template <typename Function>
auto with_server_state(Function function) {
  ServerState& server = server_state();
  LWLockAcquire(&server.lock, LW_EXCLUSIVE);
  if constexpr (std::is_void_v<decltype(function(server))>) {
    function(server);
    LWLockRelease(&server.lock);
  } else {
    auto result = function(server);
    LWLockRelease(&server.lock);
    return result;
  }
}

[[nodiscard]] inline std::optional<Published> published_offer() {
  const DatabaseState& database = database_state();
  return with_server_state([&](ServerState&) { return database.published; });
}

// The layout of the last offer, if that was made for this installation of the extension.
[[nodiscard]] inline std::optional<Layout> layout_in_use(const std::optional<Published>& published,
                                                         Oid checkpoint) {
  if (!published || published->terms.checkpoint != checkpoint) {
    return std::nullopt;
  }
  return published->terms.layout;
}

// Clips at a character's end.
void copy_text(Text& target, const char* source);

}  // namespace idgen::pg
