#include "pg/types/layout_type.h"

#include <compare>
#include <new>
#include <tuple>

#include "core/layout/rules.h"
#include "core/layout/text.h"
#include "pg/base/compat.h"
#include "pg/types/layout_errors.h"

namespace idgen::pg {

Datum layout_datum(const Layout& layout) {
  return PointerGetDatum(new (palloc(sizeof(Layout))) Layout{layout});
}

const char* layout_text(const Layout& layout) { return pstrdup(print_layout(layout).data()); }

namespace {

// Returns only to a caller that collects errors, and so ignores the result.
Datum report([[maybe_unused]] FunctionCallInfo call, const LayoutError& error) {
  errsave(call->context, errcode(error.sqlstate),
          errmsg("invalid snowflake layout: %s", error.cause), errhint("%s", error.hint));
  return 0;
}

// The order means nothing, but indexes keep it: it must not change.
auto sort_key(const Layout& layout) {
  return std::tuple{layout.epoch,       layout.tick_ms,       layout.time_bits,
                    layout.worker_bits, layout.sequence_bits, layout.datacenter_bits,
                    layout.order};
}

int compare_arguments(FunctionCallInfo fcinfo) {
  const auto order = sort_key(layout_from_datum(PG_GETARG_DATUM(0))) <=>
                     sort_key(layout_from_datum(PG_GETARG_DATUM(1)));
  return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
}

std::uint8_t receive_byte(StringInfo message) {
  return static_cast<std::uint8_t>(pq_getmsgbyte(message));
}

}  // namespace

IDGEN_SQL_FUNCTION(snowflake_layout_in) {
  const ParsedLayout parsed = parse_layout(PG_GETARG_CSTRING(0));
  if (parsed.error != ParseError::kNone) {
    return report(fcinfo, describe_error(parsed));
  }
  return layout_datum(parsed.layout);
}

IDGEN_SQL_FUNCTION(snowflake_layout_out) {
  PG_RETURN_CSTRING(layout_text(layout_from_datum(PG_GETARG_DATUM(0))));
}

// The binary form is the struct's fields, in network byte order.
IDGEN_SQL_FUNCTION(snowflake_layout_recv) {
  auto* message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
  const Layout layout{.epoch = pq_getmsgint64(message),
                      .tick_ms = static_cast<std::int16_t>(pq_getmsgint(message, 2)),
                      .time_bits = receive_byte(message),
                      .worker_bits = receive_byte(message),
                      .sequence_bits = receive_byte(message),
                      .datacenter_bits = receive_byte(message),
                      .order = FieldOrder{receive_byte(message)},
                      .reserved = receive_byte(message)};
  if (!is_valid(layout)) {
    LayoutError error = describe_error({.layout = layout, .error = ParseError::kBreaksRule});
    error.sqlstate = ERRCODE_INVALID_BINARY_REPRESENTATION;
    return report(fcinfo, error);
  }
  return layout_datum(layout);
}

IDGEN_SQL_FUNCTION(snowflake_layout_send) {
  const Layout layout = layout_from_datum(PG_GETARG_DATUM(0));
  StringInfoData message;
  pq_begintypsend(&message);
  pq_sendint64(&message, layout.epoch);
  pq_sendint16(&message, layout.tick_ms);
  pq_sendbyte(&message, layout.time_bits);
  pq_sendbyte(&message, layout.worker_bits);
  pq_sendbyte(&message, layout.sequence_bits);
  pq_sendbyte(&message, layout.datacenter_bits);
  pq_sendbyte(&message, static_cast<std::uint8_t>(layout.order));
  pq_sendbyte(&message, layout.reserved);
  PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

IDGEN_SQL_FUNCTION(snowflake_layout_cmp) { PG_RETURN_INT32(compare_arguments(fcinfo)); }
IDGEN_SQL_FUNCTION(snowflake_layout_eq) { PG_RETURN_BOOL(compare_arguments(fcinfo) == 0); }
IDGEN_SQL_FUNCTION(snowflake_layout_ne) { PG_RETURN_BOOL(compare_arguments(fcinfo) != 0); }
IDGEN_SQL_FUNCTION(snowflake_layout_lt) { PG_RETURN_BOOL(compare_arguments(fcinfo) < 0); }
IDGEN_SQL_FUNCTION(snowflake_layout_le) { PG_RETURN_BOOL(compare_arguments(fcinfo) <= 0); }
IDGEN_SQL_FUNCTION(snowflake_layout_gt) { PG_RETURN_BOOL(compare_arguments(fcinfo) > 0); }
IDGEN_SQL_FUNCTION(snowflake_layout_ge) { PG_RETURN_BOOL(compare_arguments(fcinfo) >= 0); }

}  // namespace idgen::pg
