#include "pg/types/layout_type.h"

#include <new>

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

int compare_arguments(FunctionCallInfo fcinfo) {
  const auto order =
      layout_from_datum(PG_GETARG_DATUM(0)) <=> layout_from_datum(PG_GETARG_DATUM(1));
  return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
}

// To and from the binary form, which is the struct's fields in network byte order.
Layout swap_bytes(Layout layout) {
  layout.epoch = static_cast<UnixMs>(pg_hton64(layout.epoch));
  layout.tick_ms = static_cast<std::int16_t>(pg_hton16(layout.tick_ms));
  return layout;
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

IDGEN_SQL_FUNCTION(snowflake_layout_recv) {
  Layout received;
  pq_copymsgbytes(reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0)),
                  reinterpret_cast<char*>(&received), sizeof(received));
  const Layout layout = swap_bytes(received);
  if (!is_valid(layout)) {
    LayoutError error = describe_error({.layout = layout, .error = ParseError::kBreaksRule});
    error.sqlstate = ERRCODE_INVALID_BINARY_REPRESENTATION;
    return report(fcinfo, error);
  }
  return layout_datum(layout);
}

IDGEN_SQL_FUNCTION(snowflake_layout_send) {
  const Layout sent = swap_bytes(layout_from_datum(PG_GETARG_DATUM(0)));
  StringInfoData message;
  pq_begintypsend(&message);
  pq_sendbytes(&message, reinterpret_cast<const char*>(&sent), sizeof(sent));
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
