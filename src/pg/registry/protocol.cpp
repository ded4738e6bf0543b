// The registry's protocol: idgen.claim(), idgen.renew() and idgen.release().
#include <algorithm>
#include <cstring>

#include "pg/base/compat.h"
#include "pg/base/locks.h"
#include "pg/base/row_builder.h"
#include "pg/keeper/keeper.h"
#include "pg/registry/tables.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/worker_config.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/sequence_page.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_errors.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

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

// The registry's own idgen.lease_ttl caps it: that bounds what a failover can lose.
Millis granted_ttl(const Interval* asked) {
  const double days = static_cast<double>(asked->month) * DAYS_PER_MONTH + asked->day;
  const double length = days * SECS_PER_DAY * 1000 + static_cast<double>(asked->time) / 1000;
  if (length < kShortestLeaseMs) {
    raise_bad_argument("ttl must be at least 5 seconds");
  }
  return static_cast<Millis>(std::min<double>(length, settings.lease_ttl));
}

// Keepers read the registry's layout from between the first quotes of this error.
void require_fleet_layout(const Relations& found, const Layout& layout) {
  if (layout != database_layout()) {
    raise_error({ErrorCode::kLayoutMismatch,
                 psprintf("The registry has the layout \"%s\", and the holder \"%s\".",
                          layout_text(database_layout()), layout_text(layout))});
  }
  value_or_raise(freeze_layout(found, layout));
}

[[noreturn]] void raise_refused_claim(const ClaimPlan& plan, WorkerRange range) {
  const char* time = time_text(plan.retry_at);
  if (plan.outcome == ClaimPlan::Outcome::kRecovering) {
    raise_error({ErrorCode::kRegistryRecovering,
                 psprintf("A failover or restore may have lost grants, so no number is given out "
                          "before %s.",
                          time)});
  }
  if (plan.retry_at == 0) {
    raise_error({ErrorCode::kNoFreeWorker,
                 "The registry's own database issues IDs under every number that would do.",
                 "Ask for another number, or use a layout with more worker bits."});
  }
  raise_error(
      {ErrorCode::kNoFreeWorker,
       range.count == 1
           ? psprintf("Worker number %d is taken; unless renewed, it is free at %s.", range.first,
                      time)
           : psprintf("All %d worker numbers are taken; unless renewed, the next is free at %s.",
                      range.count, time)});
}

// Every role can read the table, so it holds no token.
Nonce hash_of_token(Datum uuid) {
  const Datum digest = DirectFunctionCall1(sha256_bytea, DirectFunctionCall1(uuid_send, uuid));
  Nonce hash;
  std::memcpy(hash.data(), VARDATA_ANY(DatumGetPointer(digest)), hash.size());
  return hash;
}

// An era may begin with this request, so the holder's clock must vouch for ours first.
Era admit(const RegistryTables& tables, TimestampTz holder_clock) {
  const UnixMs now = wall_ms();
  if (!clock_admitted(to_unix_ms(holder_clock), now)) {
    raise_error({ErrorCode::kClockOffset,
                 psprintf("The holder's clock shows %s and the registry's %s; they may differ by "
                          "%d ms.",
                          pstrdup(timestamptz_to_str(holder_clock)), time_text(now),
                          static_cast<int>(kMaxClockOffset))});
  }
  return tables.era();
}

// Whether this server holds a lease that another registry has granted.
bool has_lease_from_elsewhere(const RegistryTables& tables) {
  const auto lease = keeper_status(database_layout(), {}).lease;
  const auto is_it = [&](const Grant& grant) {
    return grant.lease.worker == lease->worker &&
           (grant.lease.from == lease->from || grant.lease.until == lease->until);
  };
  return lease && lease->until > wall_ms() && std::ranges::none_of(tables.grants(), is_it);
}

// What idgen.worker_id has all databases of the server issue under, though no row here may say so.
std::optional<Worker> servers_number(const WorkerConfig& config) {
  if (config.uses_registry) {
    return std::nullopt;
  }
  const auto range =
      config.constraint.worker_id ? config.constraint.range_in(database_layout()) : std::nullopt;
  return range ? std::optional{range->first} : std::nullopt;
}

// Its grants would overlap those of the registry from which it has its own number.
void refuse_if_fleet_member(const RegistryTables& tables) {
  if (!has_lease_from_elsewhere(tables)) {
    return;
  }
  const auto checkpoints =
      SequencePair::open(relations().checkpoint, relations().spare_checkpoint, AccessShareLock);
  const bool has_issued = SequencePage(checkpoints.first).read() > 1;
  checkpoints.close();
  if (has_issued) {
    raise_error({ErrorCode::kRegistryUnusable,
                 "This database has its own worker number from another registry.",
                 "Lease from that registry."});
  }
}

// A grant counts once its commit has returned, so the session may neither skip the wait for the
// disk and the standby, nor hide the warning that the wait was cut short.
RegistryTables begin_request(const char* function) {
  PreventCommandIfReadOnly(function);
  for (const char* setting : {"idgen.lease_ttl", "idgen.synchronous_registry"}) {
    value_or_raise(check_server_setting(setting));
  }
  if (settings.synchronous_registry && (*SyncRepStandbyNames == '\0' || !commits_await_standby())) {
    raise_error({ErrorCode::kRegistryRecovering,
                 "idgen.synchronous_registry is on, but synchronous_standby_names is empty, or "
                 "has not taken effect yet."});
  }
  if (synchronous_commit < SYNCHRONOUS_COMMIT_REMOTE_FLUSH) {
    set_until_commit("synchronous_commit", "on");
  }
  if (client_min_messages > WARNING) {
    set_until_commit("client_min_messages", "warning");
  }
  return {};
}

// Writes even when the answer is a repeated one, so that this commit too waits for the standby.
void finish_request(const char* function, RegistryTables& tables, const Grant& grant,
                    const char* holder = nullptr) {
  // In a transaction block the caller would see a grant that can still roll back, and would keep
  // every other claim waiting. Several drivers open such a block unasked.
  if (IsTransactionBlock()) {
    ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
            errmsg("%s cannot run inside a transaction block", function),
            errhint("Send it as a statement of its own, in autocommit mode."));
  }
  tables.store(grant, holder);
  tables.close();
}

Datum lease_result(FunctionCallInfo call, const Lease& lease) {
  return RowBuilder()
      .integer(lease.worker)
      .timestamp(lease.from)
      .timestamp(lease.until)
      .as_result(call);
}

}  // namespace

IDGEN_SQL_FUNCTION(idgen_claim) {
  require_arguments(fcinfo, 5);
  const Layout layout = layout_from_datum(PG_GETARG_DATUM(1));
  check_can_generate(layout);
  const Millis ttl = granted_ttl(PG_GETARG_INTERVAL_P(3));
  const char* holder = text_to_cstring(PG_GETARG_TEXT_PP(4));
  if (std::strlen(holder) > kLongestHolderLabel) {
    raise_bad_argument(psprintf("holder must not be longer than %d bytes", kLongestHolderLabel));
  }
  const auto optional_number = [&](int index) {
    return PG_ARGISNULL(index) ? std::nullopt : std::optional{PG_GETARG_INT32(index)};
  };
  const auto range = WorkerConstraint{optional_number(5), optional_number(6)}.range_in(layout);
  if (!range) {
    raise_bad_argument("layout has no such datacenter, or no such worker_id in it");
  }

  const Nonce token = hash_of_token(PG_GETARG_DATUM(0));
  RegistryTables tables = begin_request("idgen.claim()");
  const Era era = admit(tables, PG_GETARG_TIMESTAMPTZ(2));
  require_fleet_layout(relations(), layout);
  const WorkerConfig config = server_worker_config().value_or({});
  // A server that moves onto the registry in its own database asks for the number that it has.
  const bool may_share = optional_number(6) && config.uses_registry;
  if (!optional_number(6) && config.uses_registry) {
    refuse_if_fleet_member(tables);
  }
  const auto reserved = servers_number(config);
  AdvisoryLock::of_claims().take_or_raise(kRegistryLockWait);
  // A late renewal can revive the chosen number until it is locked, so plan again after that.
  for (std::optional<Worker> locked;;) {
    const auto own = tables.hold_database();
    const ClaimPlan plan = plan_claim(tables.grants(), may_share ? own.first(0) : own, token,
                                      *range, era, wall_ms(), ttl, reserved);
    if (plan.outcome != ClaimPlan::Outcome::kGranted) {
      raise_refused_claim(plan, *range);
    }
    if (plan.grant.lease.worker == locked) {
      finish_request("idgen.claim()", tables, plan.grant, holder);
      ereport(LOG,
              errmsg("idgen granted worker number %d to \"%s\" from %s", *locked, holder,
                     time_text(plan.grant.lease.from)),
              errhidestmt(true), errhidecontext(true));
      return lease_result(fcinfo, plan.grant.lease);
    }
    locked = plan.grant.lease.worker;
    tables.lock(*locked);
  }
}

IDGEN_SQL_FUNCTION(idgen_renew) {
  require_arguments(fcinfo, 6);
  const Worker worker = PG_GETARG_INT32(1);
  const Millis ttl = granted_ttl(PG_GETARG_INTERVAL_P(5));
  RegistryTables tables = begin_request("idgen.renew()");
  const Era era = admit(tables, PG_GETARG_TIMESTAMPTZ(4));
  auto grant = worker == servers_number(server_worker_config().value_or({})) ? std::nullopt
                                                                             : tables.lock(worker);
  if (grant) {
    grant = plan_renewal(*grant, tables.hold_database(), hash_of_token(PG_GETARG_DATUM(0)),
                         to_unix_ms(PG_GETARG_TIMESTAMPTZ(2)), nonce_from_datum(PG_GETARG_DATUM(3)),
                         era, wall_ms(), ttl);
  }
  if (!grant) {
    raise_error({ErrorCode::kLeaseLost,
                 psprintf("The registry has no lease of worker number %d with this token and "
                          "this end.",
                          worker)});
  }
  finish_request("idgen.renew()", tables, *grant);
  return lease_result(fcinfo, grant->lease);
}

IDGEN_SQL_FUNCTION(idgen_release) {
  require_arguments(fcinfo, 4);
  RegistryTables tables = begin_request("idgen.release()");
  auto grant = tables.lock(PG_GETARG_INT32(1));
  if (grant) {
    grant = plan_release(*grant, hash_of_token(PG_GETARG_DATUM(0)),
                         to_unix_ms(PG_GETARG_TIMESTAMPTZ(2)), to_unix_ms(PG_GETARG_TIMESTAMPTZ(3)),
                         wall_ms());
  }
  if (grant) {
    finish_request("idgen.release()", tables, *grant);
  } else {
    tables.close();
  }
  PG_RETURN_BOOL(grant.has_value());
}

}  // namespace idgen::pg
