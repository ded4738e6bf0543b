// The registry's protocol: idgen.claim(), idgen.renew() and idgen.release().
#include "core/registry.h"

#include <algorithm>
#include <cstring>

#include "pg/compat.h"
#include "pg/layout_seal.h"
#include "pg/layout_type.h"
#include "pg/lease_table.h"
#include "pg/locks.h"
#include "pg/registry_era.h"
#include "pg/result_row.h"
#include "pg/settings.h"
#include "pg/stored_layout.h"

namespace idgen::pg {
namespace {

constexpr Millis kRegistryLockWait = 2000;  // less than a keeper waits for its answer
constexpr int kLongestHolderLabel = 200;

[[noreturn]] void raise_bad_argument(const char* message) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", message));
}

void require_arguments(FunctionCallInfo call, int count) {
  for (int i = 0; i < count; ++i) {
    if (call->args[i].isnull) {
      ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
              errmsg("argument %d of idgen.%s must not be null", i + 1,
                     get_func_name(call->flinfo->fn_oid)));
    }
  }
}

// Every role can read the table, so it holds no token.
Nonce hash_of_token(Datum uuid) {
  const Datum digest = DirectFunctionCall1(sha256_bytea, DirectFunctionCall1(uuid_send, uuid));
  Nonce hash;
  std::memcpy(hash.data(), VARDATA_ANY(DatumGetPointer(digest)), hash.size());
  return hash;
}

// The registry's own idgen.lease_ttl caps it: that bounds what a failover can lose.
Millis granted_ttl(const Interval* asked) {
  const double days = static_cast<double>(asked->month) * DAYS_PER_MONTH + asked->day;
  const double length = days * SECS_PER_DAY * 1000 + static_cast<double>(asked->time) / 1000;
  if (length < kShortestLeaseMs) {
    raise_bad_argument("ttl must be at least 5 seconds");
  }
  return static_cast<Millis>(std::min<double>(length, settings.lease_ttl));
}

void check_clock(TimestampTz holder_clock) {
  const UnixMs now = wall_ms();
  if (!clock_admitted(to_unix_ms(holder_clock), now)) {
    raise_problem({Refusal::kClockOffset,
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
    raise_problem({Refusal::kRegistryRecovering,
                   "idgen.synchronous_registry is on, but synchronous_standby_names is empty."});
  }
  if (synchronous_commit < SYNCHRONOUS_COMMIT_REMOTE_FLUSH) {
    set_until_commit("synchronous_commit", "on");
  }
  if (client_min_messages > WARNING) {
    set_until_commit("client_min_messages", "warning");
  }
}

void require_fleet_layout(const Relations& found, const Layout& layout) {
  if (layout != database_layout()) {
    raise_problem({Refusal::kLayoutMismatch,
                   psprintf("The registry has the layout \"%s\", and the holder \"%s\".",
                            layout_text(database_layout()), layout_text(layout))});
  }
  if (const auto problem = ensure_seal(found, layout)) {
    raise_problem(*problem);
  }
}

// Keepers that have given up would otherwise pile up behind a lock, and use up the connections.
Relation open_or_raise(Oid relation) {
  for (Deadline deadline(kRegistryLockWait);;) {
    if (Relation table = try_open(relation, RowExclusiveLock)) {
      return table;
    }
    if (!deadline.nap()) {
      raise_problem({Refusal::kBusy, "A table of the registry is locked."});
    }
  }
}

// One request's view of the lease table.
class Registry {
 public:
  Registry(const char* function, Datum token)
      : function_(function), token_hash_(hash_of_token(token)) {
    PreventCommandIfReadOnly(function);
    for (const char* setting : {"idgen.lease_ttl", "idgen.synchronous_registry"}) {
      if (const auto problem = override_of(setting)) {
        raise_problem(*problem);
      }
    }
    require_durable_commit();
    table_ = open_or_raise(relations().lease);
  }

  // An era may begin here, so the caller's clock must vouch for ours first.
  void admit(TimestampTz holder_clock) {
    check_clock(holder_clock);
    Relation eras = open_or_raise(relations().registry_era);
    era_ = current_era(eras, table_);
    table_close(eras, RowExclusiveLock);
  }

  // Each number's latest grant, as committed by now, whatever the transaction's isolation level.
  [[nodiscard]] std::span<LeaseRow> grants(std::optional<Worker> only = std::nullopt) const {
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

  // Holds the number until the transaction ends. Null if it has never been granted.
  [[nodiscard]] LeaseRow* lock(Worker worker) const {
    AdvisoryLock::of_number(worker).take_or_raise(kRegistryLockWait);
    const auto rows = grants(worker);
    return rows.empty() ? nullptr : rows.data();
  }

  [[nodiscard]] RegistryRow view_of(const LeaseRow& row,
                                    std::optional<Nonce> attempt = std::nullopt) const {
    return {.grant = {row.worker, row.valid_from, row.valid_until.value_or(0)},
            .era_began = row.era.value_or(0),
            .mine = row.token_hash == token_hash_,
            .renewed = row.attempt.has_value(),
            .same_attempt = attempt && row.attempt == attempt};
  }

  [[nodiscard]] ClaimPlan plan(WorkerRange range, Millis ttl) const {
    const auto stored = grants();
    const auto rows = allocate_span<RegistryRow>(stored.size());
    std::ranges::transform(stored, rows.begin(), [&](const LeaseRow& row) { return view_of(row); });
    return plan_claim(rows, range, era_, wall_ms(), ttl);
  }

  // Writes even when it repeats an answer, so that this commit too waits for the standby.
  void store(LeaseRow* old, const Permit& grant, const char* holder, std::optional<Nonce> attempt,
             bool released = false) {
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
                             .era = released ? old->era : era_.began});
    if (old != nullptr) {
      update_row(table_, &old->location, tuple);
    } else {
      simple_heap_insert(table_, tuple);
    }
    CommandCounterIncrement();
  }

  void close() { table_close(table_, NoLock); }

  [[nodiscard]] const Era& era() const { return era_; }

 private:
  const char* function_;
  Nonce token_hash_;
  Relation table_;
  Era era_;
};

[[noreturn]] void raise_refused_claim(const ClaimPlan& plan, WorkerRange range) {
  const char* time = time_text(plan.retry_at);
  if (plan.outcome == ClaimOutcome::kRecovering) {
    raise_problem({Refusal::kRegistryRecovering,
                   psprintf("A failover or restore may have lost grants, so no number is given out "
                            "before %s.",
                            time)});
  }
  raise_problem(
      {Refusal::kNoFreeWorker,
       range.count == 1
           ? psprintf("Worker number %d is taken; unless renewed, it is free at %s.", range.first,
                      time)
           : psprintf("All %d worker numbers are taken; unless renewed, the next is free at %s.",
                      range.count, time)});
}

Datum grant_result(FunctionCallInfo call, const Permit& grant) {
  return ResultRow()
      .integer(grant.worker)
      .timestamp(grant.from)
      .timestamp(grant.until)
      .as_result(call);
}

}  // namespace

IDGEN_SQL_FUNCTION(idgen_claim) {
  require_arguments(fcinfo, 5);
  const Layout layout = layout_from_datum(PG_GETARG_DATUM(1));
  const Millis ttl = granted_ttl(PG_GETARG_INTERVAL_P(3));
  const char* holder = text_to_cstring(PG_GETARG_TEXT_PP(4));
  if (std::strlen(holder) > kLongestHolderLabel) {
    raise_bad_argument(psprintf("holder must not be longer than %d bytes", kLongestHolderLabel));
  }
  const auto optional_number = [&](int index) {
    return PG_ARGISNULL(index) ? std::nullopt : std::optional{PG_GETARG_INT32(index)};
  };
  const auto range = Placement{optional_number(5), optional_number(6)}.range_in(layout);
  if (!range) {
    raise_bad_argument("layout has no such datacenter, or no such worker_id in it");
  }

  Registry registry("idgen.claim()", PG_GETARG_DATUM(0));
  registry.admit(PG_GETARG_TIMESTAMPTZ(2));
  require_fleet_layout(relations(), layout);
  AdvisoryLock::of_claims().take_or_raise(kRegistryLockWait);
  // A late renewal can revive the chosen number until it is locked, so plan again after that.
  LeaseRow* old = nullptr;
  for (Worker locked = kNoWorker;;) {
    const ClaimPlan plan = registry.plan(*range, ttl);
    if (plan.outcome != ClaimOutcome::kGranted) {
      raise_refused_claim(plan, *range);
    }
    if (plan.grant.worker == locked) {
      registry.store(old, plan.grant, holder, std::nullopt);
      registry.close();
      return grant_result(fcinfo, plan.grant);
    }
    locked = plan.grant.worker;
    old = registry.lock(locked);
  }
}

IDGEN_SQL_FUNCTION(idgen_renew) {
  require_arguments(fcinfo, 6);
  const Worker worker = PG_GETARG_INT32(1);
  const UnixMs replaces = to_unix_ms(PG_GETARG_TIMESTAMPTZ(2));
  const Nonce attempt = nonce_from_datum(PG_GETARG_DATUM(3));
  const Millis ttl = granted_ttl(PG_GETARG_INTERVAL_P(5));

  Registry registry("idgen.renew()", PG_GETARG_DATUM(0));
  registry.admit(PG_GETARG_TIMESTAMPTZ(4));
  LeaseRow* row = registry.lock(worker);
  const auto grant = row == nullptr ? std::nullopt
                                    : plan_renewal(registry.view_of(*row, attempt), replaces,
                                                   registry.era(), wall_ms(), ttl);
  if (!grant) {
    raise_problem({Refusal::kLeaseLost,
                   psprintf("The registry has no lease of worker number %d with this token and "
                            "this end.",
                            worker)});
  }
  registry.store(row, *grant, row->holder, attempt);
  registry.close();
  return grant_result(fcinfo, *grant);
}

IDGEN_SQL_FUNCTION(idgen_release) {
  require_arguments(fcinfo, 4);
  Registry registry("idgen.release()", PG_GETARG_DATUM(0));
  LeaseRow* row = registry.lock(PG_GETARG_INT32(1));
  const auto rest = row == nullptr
                        ? std::nullopt
                        : plan_release(registry.view_of(*row), to_unix_ms(PG_GETARG_TIMESTAMPTZ(2)),
                                       to_unix_ms(PG_GETARG_TIMESTAMPTZ(3)));
  if (rest) {
    registry.store(row, *rest, row->holder, std::nullopt, true);
  }
  registry.close();
  PG_RETURN_BOOL(rest.has_value());
}

}  // namespace idgen::pg
