#include "pg/registry/table.h"

#include <algorithm>
#include <cstring>

#include "pg/base/compat.h"
#include "pg/base/locks.h"
#include "pg/base/timestamps.h"
#include "pg/registry/era.h"
#include "pg/runtime/settings.h"

namespace idgen::pg {
namespace {

constexpr Millis kRegistryLockWait = 2000;  // less than a keeper waits for its answer

// Every role can read the table, so it holds no token.
Nonce hash_of_token(Datum uuid) {
  const Datum digest = DirectFunctionCall1(sha256_bytea, DirectFunctionCall1(uuid_send, uuid));
  Nonce hash;
  std::memcpy(hash.data(), VARDATA_ANY(DatumGetPointer(digest)), hash.size());
  return hash;
}

void check_clock(TimestampTz holder_clock) {
  const UnixMs now = wall_ms();
  if (!clock_admitted(to_unix_ms(holder_clock), now)) {
    raise_error({ErrorCode::kClockOffset,
                 psprintf("The holder's clock shows %s and the registry's %s; they may differ by "
                          "%d ms.",
                          pstrdup(timestamptz_to_str(holder_clock)), time_text(now),
                          static_cast<int>(kMaxClockOffset))});
  }
}

void set_until_commit(const char* name, const char* value) {
  set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

// In a transaction block the caller would see a grant that can still roll back, and would keep
// every other claim waiting. Several drivers open such a block unasked.
void require_autocommit(const char* function) {
  if (IsTransactionBlock()) {
    ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
            errmsg("%s cannot run inside a transaction block", function),
            errhint("Send it as a statement of its own, in autocommit mode."));
  }
}

// A grant counts once its commit has returned, so the session may neither skip the wait for the
// disk and the standby, nor hide the warning that it was cut short.
void require_durable_commit() {
  if (settings.synchronous_registry && *SyncRepStandbyNames == '\0') {
    raise_error({ErrorCode::kRegistryRecovering,
                 "idgen.synchronous_registry is on, but synchronous_standby_names is empty."});
  }
  if (synchronous_commit < SYNCHRONOUS_COMMIT_REMOTE_FLUSH) {
    set_until_commit("synchronous_commit", "on");
  }
  if (client_min_messages > WARNING) {
    set_until_commit("client_min_messages", "warning");
  }
}

// Keepers that have given up would otherwise pile up behind a lock, and use up the connections.
Relation open_or_raise(Oid relation) {
  for (Deadline deadline(kRegistryLockWait);;) {
    if (Relation table = try_open(relation, RowExclusiveLock)) {
      return table;
    }
    if (!deadline.sleep()) {
      raise_error({ErrorCode::kBusy, "A table of the registry is locked."});
    }
  }
}

}  // namespace

RegistryTable::RegistryTable(const char* function, Datum token)
    : function_(function), token_hash_(hash_of_token(token)) {
  PreventCommandIfReadOnly(function);
  for (const char* setting : {"idgen.lease_ttl", "idgen.synchronous_registry"}) {
    value_or_raise(check_server_setting(setting));
  }
  require_durable_commit();
  table_ = open_or_raise(relations().lease);
}

void RegistryTable::admit(TimestampTz holder_clock) {
  // An era may begin here, so the caller's clock must vouch for ours first.
  check_clock(holder_clock);
  Relation eras = open_or_raise(relations().registry_era);
  era_ = current_era(eras, table_);
  table_close(eras, RowExclusiveLock);
}

void RegistryTable::lock_claims() { AdvisoryLock::of_claims().take_or_raise(kRegistryLockWait); }

LeaseRow* RegistryTable::lock(Worker worker) const {
  AdvisoryLock::of_number(worker).take_or_raise(kRegistryLockWait);
  const auto rows = grants(worker);
  return rows.empty() ? nullptr : rows.data();
}

RegistryRow RegistryTable::view_of(const LeaseRow& row, std::optional<Nonce> attempt) const {
  return {.grant = {row.worker, row.valid_from, row.valid_until.value_or(0)},
          .era_began = row.era.value_or(0),
          .mine = row.token_hash == token_hash_,
          .renewed = row.attempt.has_value(),
          .same_attempt = attempt && row.attempt == attempt};
}

ClaimPlan RegistryTable::plan(WorkerRange range, Millis ttl) const {
  const auto stored = grants();
  const auto rows = allocate_span<RegistryRow>(stored.size());
  std::ranges::transform(stored, rows.begin(), [&](const LeaseRow& row) { return view_of(row); });
  return plan_claim(rows, range, era_, wall_ms(), ttl);
}

void RegistryTable::store(LeaseRow* old, const Permit& grant, const char* holder,
                          std::optional<Nonce> attempt, bool released) {
  require_autocommit(function_);
  HeapTuple tuple =
      lease_tuple(table_, {.worker = grant.worker,
                           .source = LeaseSource::kRegistry,
                           .holder = holder,
                           .valid_from = grant.from,
                           .valid_until = grant.until,
                           .renewed_at = wall_ms(),
                           .token_hash = released ? std::nullopt : std::optional{token_hash_},
                           .attempt = attempt,
                           .era = released && old != nullptr ? old->era : era_.began});
  if (old != nullptr) {
    update_row(table_, &old->location, tuple);
  } else {
    simple_heap_insert(table_, tuple);
  }
  CommandCounterIncrement();
}

std::span<LeaseRow> RegistryTable::grants(std::optional<Worker> only) const {
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
  const auto rows = read_lease_rows(table_, snapshot, only);
  UnregisterSnapshot(snapshot);
  std::size_t count = 0;
  for (const LeaseRow& row : rows) {
    if (row.source == LeaseSource::kRegistry) {
      count -= count > 0 && rows[count - 1].worker == row.worker ? 1 : 0;
      rows[count++] = row;
    }
  }
  return rows.first(count);
}

}  // namespace idgen::pg
