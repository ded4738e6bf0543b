#include "pg/keeper/client.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "core/layout/text.h"
#include "pg/base/clock.h"
#include "pg/base/libpq.h"
#include "pg/runtime/clock_watch.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

// Times travel as Unix milliseconds, which no setting of the registry's session can bend.
constexpr const char* kClockSql = "SELECT (extract(epoch FROM clock_timestamp()) * 1e9)::int8";
constexpr const char* kClaimSql =
    "SELECT worker, (extract(epoch FROM valid_from) * 1e3)::int8,"
    " (extract(epoch FROM valid_until) * 1e3)::int8"
    " FROM idgen.claim($1, $2, to_timestamp(0) + $3::interval, $4, $5, $6, $7)";
constexpr const char* kRenewSql =
    "SELECT worker, (extract(epoch FROM valid_from) * 1e3)::int8,"
    " (extract(epoch FROM valid_until) * 1e3)::int8"
    " FROM idgen.renew($1, $2, to_timestamp(0) + $3::interval, $4,"
    " to_timestamp(0) + $5::interval, $6)";
constexpr const char* kReleaseSql =
    "SELECT idgen.release($1, $2, to_timestamp(0) + $3::interval, to_timestamp(0) + $4::interval)";

const char* interval_text(Millis length) {
  return psprintf("%lld ms", static_cast<long long>(length));
}

const char* number_text(std::optional<std::int32_t> number) {
  return number ? psprintf("%d", *number) : nullptr;
}

const char* uuid_text(const Nonce& nonce) {
  return DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(nonce.data())));
}

// For the operator who reads idgen.lease.
const char* server_label() {
  std::array<char, NAMEDATALEN> host{};
  gethostname(host.data(), host.size() - 1);
  const char* address = psprintf("%s:%s", host.data(), GetConfigOption("port", false, false));
  return *cluster_name == '\0' ? address : psprintf("%s (%s)", cluster_name, address);
}

std::int64_t number_at(const PGresult* result, int column) {
  const char* value = LIBPQ(PQgetvalue)(result, 0, column);
  return value != nullptr ? std::strtoll(value, nullptr, 10) : 0;
}

// The registry read its clock at some time between our two readings.
bool compare_clocks(RegistryConnection& connection, Millis timeout) {
  const UnixNs before = wall_ns();
  const PGresult* result = connection.run(kClockSql, {}, timeout);
  if (result != nullptr) {
    const UnixNs theirs = number_at(result, 0);
    note_registry_offset(std::clamp(theirs, before, std::max(before, wall_ns())) - theirs);
  }
  return result != nullptr;
}

const PGresult* call(RegistryConnection& connection, const LeaseRequest& request) {
  const char* token = uuid_text(request.token);
  const char* worker = number_text(request.held.worker);
  const char* replaces = interval_text(request.held.until);
  const char* clock = interval_text(wall_ms());
  const char* ttl = interval_text(request.ttl);
  const auto run = [&](const char* sql, std::initializer_list<const char*> parameters) {
    return connection.run(sql, parameters, request.timeout);
  };
  switch (request.kind) {
    case LeaseRequest::Kind::kClaim:
      return run(kClaimSql, {token, layout_text(request.layout), clock, ttl, server_label(),
                             number_text(request.constraint.datacenter),
                             number_text(request.constraint.worker_id)});
    case LeaseRequest::Kind::kRenew:
      return run(kRenewSql, {token, worker, replaces, uuid_text(request.attempt), clock, ttl});
    default:
      return run(kReleaseSql, {token, worker, replaces, interval_text(request.used_until)});
  }
}

// A registry of any version names its layout between the first quotes of the error's detail.
std::optional<Layout> layout_named_in(const Error& error) {
  const char* quote = std::strchr(error.detail, '"');
  if (error.code != ErrorCode::kLayoutMismatch || quote == nullptr) {
    return std::nullopt;
  }
  const ParsedLayout parsed = parse_layout({quote + 1, std::strcspn(quote + 1, "\"")});
  return parsed.error == ParseError::kNone ? std::optional{parsed.layout} : std::nullopt;
}

Error error_of(const RegistryConnection& connection) {
  const PGresult* answer = connection.server_error();
  const char* sqlstate = LIBPQ(PQresultErrorField)(answer, PG_DIAG_SQLSTATE);
  if (sqlstate == nullptr) {
    return {ErrorCode::kNoLease,
            psprintf("The registry could not be reached: %s", connection.error())};
  }
  const char* detail = LIBPQ(PQresultErrorField)(answer, PG_DIAG_MESSAGE_DETAIL);
  for (const ErrorCode passed_on :
       {ErrorCode::kNoFreeWorker, ErrorCode::kClockOffset, ErrorCode::kLeaseLost,
        ErrorCode::kRegistryRecovering, ErrorCode::kLayoutMismatch}) {
    if (detail != nullptr && std::strcmp(sqlstate, kind_of(passed_on).sqlstate) == 0) {
      return {passed_on, pstrdup(detail)};
    }
  }
  // No such schema; no such function or no right to it; a fault of the extension there.
  const bool needs_operator = std::ranges::any_of(
      std::array{"3F", "42", "SN"},
      [&](const char* prefix) { return std::strncmp(sqlstate, prefix, 2) == 0; });
  return {needs_operator ? ErrorCode::kRegistryUnusable : ErrorCode::kNoLease,
          psprintf("The registry answered: %s.%s%s", connection.error(),
                   detail != nullptr ? " " : "", detail != nullptr ? detail : "")};
}

}  // namespace

bool RegistryClient::point_at(const char* connection_string) {
  if (connection_string_ != nullptr && std::strcmp(connection_string_, connection_string) == 0) {
    return false;
  }
  if (connection_string_ != nullptr) {
    pfree(connection_string_);
  }
  connection_string_ = MemoryContextStrdup(TopMemoryContext, connection_string);
  hosts_.reset();
  return true;
}

Reply RegistryClient::send(const LeaseRequest& request) {
  if (connection_string_ == nullptr) {
    return {Error{ErrorCode::kNoLease, "No registry is set."}};
  }
  const bool releasing = request.kind == LeaseRequest::Kind::kRelease;
  // Only the request itself waits for the registry's disk, so a dead host is left sooner.
  const Millis contact_timeout = std::min(request.timeout, kShortestTimeout);
  RegistryConnection connection(!releasing);
  const bool reached = connection.open(connection_string_, hosts_, contact_timeout) &&
                       compare_clocks(connection, contact_timeout);
  const PGresult* result = reached ? call(connection, request) : nullptr;
  Reply reply{Lease{}};
  if (result == nullptr) {
    const Error error = error_of(connection);
    reply = {error, layout_named_in(error)};
    if (error.code == ErrorCode::kNoLease) {
      connection.reorder_after_failure(hosts_);
    }
  } else if (!releasing) {
    reply.lease = Lease{static_cast<Worker>(number_at(result, 0)), number_at(result, 1),
                        number_at(result, 2)};
  }
  connection.close();
  return reply;
}

}  // namespace idgen::pg
