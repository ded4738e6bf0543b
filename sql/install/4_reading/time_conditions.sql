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

