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
  'when an ID was made, in this database''s layout; null for a key that holds no time';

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

-- For bigint fields, such as row_number(). types.sql explains the type of the first argument.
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

-- IDs as 13 characters of Crockford's base 32.

CREATE FUNCTION snowflake_to_text(id bigint) RETURNS text
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_text(bigint) IS
  'an ID as 13 characters of Crockford base 32, which sort as the IDs do';

CREATE FUNCTION snowflake_from_text(text) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_text(text) IS 'the ID that 13 characters of Crockford base 32 spell';

-- IDs as encrypted tokens. The key is an argument, so the extension stores no secret.

CREATE FUNCTION @extschema@.snowflake_to_token(id bigint, kind text, key bytea) RETURNS text
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_to_token(bigint, text, bytea) IS
  'an ID as a token that shows neither its time nor its order';

CREATE FUNCTION @extschema@.snowflake_from_token(token text, kind text, VARIADIC keys bytea[]) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_from_token(text, text, bytea[]) IS
  'the ID in a token of this kind that one of the keys made, or else null';

-- The planner compares the key with these bounds, where a query compares snowflake_timestamp(id)
-- with a timestamptz, a timestamp or a date.

CREATE FUNCTION idgen._first_id(since anyelement, inclusive boolean) RETURNS bigint
  AS 'MODULE_PATHNAME', 'idgen_first_id' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen._first_id(anyelement, boolean) IS
  'internal: the lowest ID from a time on, or null if no bigint is that late';

CREATE FUNCTION idgen._last_id(until anyelement, inclusive boolean) RETURNS bigint
  AS 'MODULE_PATHNAME', 'idgen_last_id' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen._last_id(anyelement, boolean) IS
  'internal: the highest ID up to a time, or -1 if there is none';

CREATE FUNCTION idgen._timestamp_support(internal) RETURNS internal
  AS 'MODULE_PATHNAME', 'idgen_timestamp_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen._timestamp_support(internal) IS
  'internal: has the planner turn conditions on an ID''s time into conditions on the ID';

ALTER FUNCTION @extschema@.snowflake_timestamp(bigint) SUPPORT idgen._timestamp_support;
