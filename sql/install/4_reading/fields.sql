-- Reading IDs. Each function has two forms: with the database's layout it is STABLE, and with a
-- layout as the last argument it is IMMUTABLE.

CREATE FUNCTION snowflake_decode(
  id bigint,
  OUT created_at timestamptz, OUT worker integer, OUT sequence integer,
  OUT datacenter integer, OUT machine integer
)
  AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint) IS
  'the fields of an ID, in this database''s layout';

CREATE FUNCTION snowflake_decode(
  id bigint, layout snowflake_layout,
  OUT created_at timestamptz, OUT worker integer, OUT sequence integer,
  OUT datacenter integer, OUT machine integer
)
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS
  'the fields of an ID, in the given layout';

CREATE FUNCTION snowflake_timestamp(id bigint) RETURNS timestamptz
  AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint) IS
  'when an ID was made, in this database''s layout';

CREATE FUNCTION snowflake_timestamp(id bigint, layout snowflake_layout) RETURNS timestamptz
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint, snowflake_layout) IS
  'when an ID was made, in the given layout';

CREATE FUNCTION snowflake_min(ts timestamptz) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_min(timestamptz) IS
  'the lowest ID of a time''s tick, in this database''s layout';

CREATE FUNCTION snowflake_min(ts timestamptz, layout snowflake_layout) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_min(timestamptz, snowflake_layout) IS
  'the lowest ID of a time''s tick, in the given layout';

CREATE FUNCTION snowflake_max(ts timestamptz) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_max(timestamptz) IS
  'the highest ID of a time''s tick, in this database''s layout';

CREATE FUNCTION snowflake_max(ts timestamptz, layout snowflake_layout) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_max(timestamptz, snowflake_layout) IS
  'the highest ID of a time''s tick, in the given layout';

CREATE FUNCTION snowflake_make(ts timestamptz, worker integer, sequence integer) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_make(timestamptz, integer, integer) IS
  'the ID with these fields, which may be in use, in this database''s layout';

CREATE FUNCTION snowflake_make(ts timestamptz, worker integer, sequence integer, layout snowflake_layout)
  RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_make(timestamptz, integer, integer, snowflake_layout) IS
  'the ID with these fields, which may be in use, in the given layout';

CREATE FUNCTION snowflake_layout_info(
  OUT epoch timestamptz, OUT tick interval, OUT time_bits integer, OUT worker_bits integer,
  OUT sequence_bits integer, OUT datacenter_bits integer, OUT field_order text,
  OUT ends_at timestamptz, OUT last_day date, OUT workers integer, OUT ids_per_second bigint
)
  AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_info() IS
  'the fields, last day (UTC), workers and IDs a second for each worker of this database''s layout';

CREATE FUNCTION snowflake_layout_info(
  layout snowflake_layout,
  OUT epoch timestamptz, OUT tick interval, OUT time_bits integer, OUT worker_bits integer,
  OUT sequence_bits integer, OUT datacenter_bits integer, OUT field_order text,
  OUT ends_at timestamptz, OUT last_day date, OUT workers integer, OUT ids_per_second bigint
)
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_info(snowflake_layout) IS
  'the fields, last day (UTC), workers and IDs a second for each worker of the given layout';

-- snowflake_make() for bigint fields, such as row_number(). Next to the integer forms, plain bigint
-- forms would make a call with smallints, quoted numbers or untyped parameters ambiguous. PostgreSQL
-- prefers timestamptz to a domain over it, so these are chosen only where the others do not fit.
CREATE DOMAIN idgen._timestamptz AS pg_catalog.timestamptz;
COMMENT ON DOMAIN idgen._timestamptz IS 'internal: a timestamptz that loses ties between overloaded functions';

CREATE FUNCTION @extschema@.snowflake_make(ts idgen._timestamptz, worker bigint, sequence bigint) RETURNS bigint
  AS 'MODULE_PATHNAME', 'snowflake_make_bigint' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_make(idgen._timestamptz, bigint, bigint) IS
  'the ID with these fields, which may be in use, in this database''s layout';

CREATE FUNCTION @extschema@.snowflake_make(
  ts idgen._timestamptz, worker bigint, sequence bigint, layout @extschema@.snowflake_layout
) RETURNS bigint
  AS 'MODULE_PATHNAME', 'snowflake_make_bigint' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_make(idgen._timestamptz, bigint, bigint, @extschema@.snowflake_layout) IS
  'the ID with these fields, which may be in use, in the given layout';

