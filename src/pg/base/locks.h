// Advisory locks, with a tag that SQL's advisory functions cannot name. An error releases them.
// On an ID's path they are only tried, never queued for, so each wait is bounded.
#pragma once

#include <cstdint>

#include "core/base/units.h"
#include "pg/base/clock.h"
#include "pg/base/compat.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

// The longest wait for any lock on an ID's path.
inline constexpr Millis kLockWait = 5000;

// Nothing on an ID's path queues for a lock. It tries again while the error is kBusy.
auto retry_while_busy(Millis limit, auto attempt) {
  for (Deadline deadline(limit);;) {
    const auto result = attempt();
    if (!result.failed_with(ErrorCode::kBusy) || !deadline.sleep()) {
      return result;
    }
  }
}

class AdvisoryLock {
 public:
  // Guards the permit issuer and what it stores. Its holder waits for nothing but the disk.
  static AdvisoryLock of_database() { return {1, 0}; }
  // The registry's two are held until commit.
  static AdvisoryLock of_claims() { return {2, 0}; }
  static AdvisoryLock of_number(Worker worker) { return {3, static_cast<std::uint32_t>(worker)}; }
  // Held until commit by whoever hands out IDs for a table's old rows.
  static AdvisoryLock of_import(Oid table) { return {4, table}; }
  // Holds back the worker that will drop a sequence.
  static AdvisoryLock of_drop(Oid sequence) { return {5, sequence}; }

  // Waits as for any lock of a statement.
  void take_in_turn() const {
    if (!is_held()) {
      static_cast<void>(LockAcquire(&tag_, ExclusiveLock, false, false));
    }
  }

  Result<> try_take() const {
    if (LockAcquire(&tag_, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL) {
      return Error{ErrorCode::kBusy, "Another session holds an advisory lock of idgen.",
                   "Retry. Look in pg_locks for advisory locks whose objsubid is 26980."};
    }
    return {};
  }

  void take_or_raise(Millis limit = kLockWait) const {
    value_or_raise(retry_while_busy(limit, [&] { return try_take(); }));
  }

  // A flush that queues behind another's waits for a lightweight lock.
  [[nodiscard]] bool holder_awaits_disk() const {
    const volatile PGPROC* holder = process_of(*GetLockConflicts(&tag_, ExclusiveLock, nullptr));
    const std::uint32_t wait_class = holder != nullptr ? holder->wait_event_info & 0xFF000000 : 0;
    return wait_class == PG_WAIT_IO || wait_class == PG_WAIT_LWLOCK;
  }

  [[nodiscard]] bool is_held() const { return holds_lock(tag_, ExclusiveLock); }

  void release() const { LockRelease(&tag_, ExclusiveLock, false); }

 private:
  static constexpr std::uint16_t kTagKind = 26980;  // SQL's functions use 1 and 2

  AdvisoryLock(std::uint32_t subject, std::uint32_t number) {
    SET_LOCKTAG_ADVISORY(tag_, MyDatabaseId, subject, number, kTagKind);
  }

  LOCKTAG tag_{};
};

}  // namespace idgen::pg
