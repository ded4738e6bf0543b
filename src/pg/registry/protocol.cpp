// The registry's protocol: idgen.claim(), idgen.renew() and idgen.release().
#include <algorithm>
#include <cstring>

#include "pg/base/clock.h"
#include "pg/base/row_builder.h"
#include "pg/registry/table.h"
#include "pg/runtime/settings.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/stored_layout.h"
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
  if (plan.outcome == ClaimOutcome::kRecovering) {
    raise_error({ErrorCode::kRegistryRecovering,
                 psprintf("A failover or restore may have lost grants, so no number is given out "
                          "before %s.",
                          time)});
  }
  raise_error(
      {ErrorCode::kNoFreeWorker,
       range.count == 1
           ? psprintf("Worker number %d is taken; unless renewed, it is free at %s.", range.first,
                      time)
           : psprintf("All %d worker numbers are taken; unless renewed, the next is free at %s.",
                      range.count, time)});
}

Datum grant_result(FunctionCallInfo call, const Permit& grant) {
  return RowBuilder()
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
  const auto range = WorkerConstraint{optional_number(5), optional_number(6)}.range_in(layout);
  if (!range) {
    raise_bad_argument("layout has no such datacenter, or no such worker_id in it");
  }

  RegistryTable registry("idgen.claim()", PG_GETARG_DATUM(0));
  registry.admit(PG_GETARG_TIMESTAMPTZ(2));
  require_fleet_layout(relations(), layout);
  RegistryTable::lock_claims();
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

  RegistryTable registry("idgen.renew()", PG_GETARG_DATUM(0));
  registry.admit(PG_GETARG_TIMESTAMPTZ(4));
  LeaseRow* row = registry.lock(worker);
  const auto grant = row == nullptr ? std::nullopt
                                    : plan_renewal(registry.view_of(*row, attempt), replaces,
                                                   registry.era(), wall_ms(), ttl);
  if (!grant) {
    raise_error({ErrorCode::kLeaseLost,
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
  RegistryTable registry("idgen.release()", PG_GETARG_DATUM(0));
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
