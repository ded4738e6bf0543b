// From IDs to times and fields, and back. One C function serves both SQL forms of each.
#include "core/id/range.h"
#include "core/layout/text.h"
#include "pg/base/clock.h"
#include "pg/base/row_builder.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

// The layout at that position, or the database's in the form that has none.
Layout layout_argument(FunctionCallInfo fcinfo, int position) {
  return PG_NARGS() > position ? layout_from_datum(PG_GETARG_DATUM(position)) : database_layout();
}

[[noreturn, gnu::cold, gnu::noinline]] void raise_bad_id(std::int64_t id, int bits) {
  if (id < 0) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("snowflake ID %lld is negative", static_cast<long long>(id)));
  }
  ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
          errmsg("snowflake ID %lld does not fit the layout's %d bits", static_cast<long long>(id),
                 bits),
          errhint("Pass the layout that made the ID as the last argument."));
}

Fields checked_decode(const Layout& layout, std::int64_t id) {
  if (!has_id(layout, id)) {
    raise_bad_id(id, layout.total_bits());
  }
  return layout.decode(id);
}

// The forms with a layout stay plain arithmetic, since stored indexes and columns rest on them.
bool has_no_time(FunctionCallInfo fcinfo, const Layout& layout) {
  return PG_NARGS() == 1 && PG_GETARG_INT64(0) < first_timed_id(layout);
}

Tick checked_tick(const Layout& layout, TimestampTz time) {
  const Tick tick = layout.tick_at(to_unix_ms(time));
  if (tick < 0 || tick >= layout.ticks()) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("time %s is outside the layout's life", timestamptz_to_str(time)),
            errdetail("The layout begins at %s and ends at %s.", time_text(layout.epoch),
                      time_text(layout.end())));
  }
  return tick;
}

std::int32_t checked_field(const char* name, std::int64_t value, std::int32_t count) {
  if (value < 0 || value >= count) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("%s %lld does not fit the layout", name, static_cast<long long>(value)),
            errdetail("It must be from 0 to %d.", count - 1));
  }
  return static_cast<std::int32_t>(value);
}

Datum make_id(FunctionCallInfo fcinfo, std::int64_t worker, std::int64_t sequence) {
  const Layout layout = layout_argument(fcinfo, 3);
  return Int64GetDatum(
      layout.encode({.tick = checked_tick(layout, PG_GETARG_TIMESTAMPTZ(0)),
                     .worker = checked_field("worker", worker, layout.workers()),
                     .sequence = checked_field("sequence", sequence, layout.ids_per_tick())}));
}

Datum utc_date_datum(UnixMs time) {
  return DateADTGetDatum(static_cast<DateADT>(floor_div(to_timestamp(time), USECS_PER_DAY)));
}

}  // namespace

IDGEN_SQL_FUNCTION(snowflake_timestamp) {
  const Layout layout = layout_argument(fcinfo, 1);
  if (has_no_time(fcinfo, layout)) {
    PG_RETURN_NULL();
  }
  return timestamp_datum(layout.start_of(checked_decode(layout, PG_GETARG_INT64(0)).tick));
}

IDGEN_SQL_FUNCTION(snowflake_decode) {
  const Layout layout = layout_argument(fcinfo, 1);
  if (has_no_time(fcinfo, layout)) {
    return RowBuilder().as_result(fcinfo);
  }
  const Fields fields = checked_decode(layout, PG_GETARG_INT64(0));
  RowBuilder row;
  row.timestamp(layout.start_of(fields.tick)).integer(fields.worker).integer(fields.sequence);
  if (layout.datacenter_bits > 0) {
    const Worker machines = Worker{1} << layout.machine_bits();
    row.integer(fields.worker >> layout.machine_bits()).integer(fields.worker & (machines - 1));
  }
  return row.as_result(fcinfo);
}

IDGEN_SQL_FUNCTION(snowflake_min) {
  PG_RETURN_INT64(lowest_id_at(layout_argument(fcinfo, 1), to_unix_ms(PG_GETARG_TIMESTAMPTZ(0))));
}

IDGEN_SQL_FUNCTION(snowflake_max) {
  PG_RETURN_INT64(highest_id_at(layout_argument(fcinfo, 1), to_unix_ms(PG_GETARG_TIMESTAMPTZ(0))));
}

IDGEN_SQL_FUNCTION(snowflake_make) {
  return make_id(fcinfo, PG_GETARG_INT32(1), PG_GETARG_INT32(2));
}

IDGEN_SQL_FUNCTION(snowflake_make_bigint) {
  return make_id(fcinfo, PG_GETARG_INT64(1), PG_GETARG_INT64(2));
}

IDGEN_SQL_FUNCTION(snowflake_layout_info) {
  const Layout layout = layout_argument(fcinfo, 0);
  return RowBuilder()
      .timestamp(layout.epoch)
      .interval(layout.tick_ms * 1000)
      .integer(layout.time_bits)
      .integer(layout.worker_bits)
      .integer(layout.sequence_bits)
      .integer(layout.datacenter_bits)
      .text(order_text(layout.order))
      .timestamp(layout.end())
      .datum(utc_date_datum(layout.end() - 1))
      .integer(layout.workers())
      .bigint(std::int64_t{layout.ids_per_tick()} * 1000 / layout.tick_ms)
      .as_result(fcinfo);
}

}  // namespace idgen::pg
