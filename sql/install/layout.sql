-- The type snowflake_layout.

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_layout_in(cstring) RETURNS snowflake_layout
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_out(snowflake_layout) RETURNS cstring
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_recv(internal) RETURNS snowflake_layout
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_send(snowflake_layout) RETURNS bytea
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE snowflake_layout (
  INPUT = snowflake_layout_in,
  OUTPUT = snowflake_layout_out,
  RECEIVE = snowflake_layout_recv,
  SEND = snowflake_layout_send,
  INTERNALLENGTH = 16,
  ALIGNMENT = double,
  STORAGE = plain
);

COMMENT ON TYPE snowflake_layout IS 'how an ID''s bits divide into time, worker and sequence';
COMMENT ON FUNCTION snowflake_layout_in IS 'reads a layout from text';
COMMENT ON FUNCTION snowflake_layout_out IS 'writes a layout as text';
COMMENT ON FUNCTION snowflake_layout_recv IS 'reads a layout in binary form';
COMMENT ON FUNCTION snowflake_layout_send IS 'writes a layout in binary form';

-- Logical replication compares layouts through the default btree operator class.

CREATE FUNCTION snowflake_layout_cmp(snowflake_layout, snowflake_layout) RETURNS integer
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_cmp IS 'orders layouts, by epoch first';

CREATE FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) RETURNS boolean
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_eq IS 'implements the = operator';
CREATE OPERATOR = (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_eq,
  COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, MERGES
);

CREATE FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) RETURNS boolean
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_ne IS 'implements the <> operator';
CREATE OPERATOR <> (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ne,
  COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE FUNCTION snowflake_layout_lt(snowflake_layout, snowflake_layout) RETURNS boolean
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_lt IS 'implements the < operator';
CREATE OPERATOR < (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_lt,
  COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);

CREATE FUNCTION snowflake_layout_le(snowflake_layout, snowflake_layout) RETURNS boolean
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_le IS 'implements the <= operator';
CREATE OPERATOR <= (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_le,
  COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);

CREATE FUNCTION snowflake_layout_gt(snowflake_layout, snowflake_layout) RETURNS boolean
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_gt IS 'implements the > operator';
CREATE OPERATOR > (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_gt,
  COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);

CREATE FUNCTION snowflake_layout_ge(snowflake_layout, snowflake_layout) RETURNS boolean
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_ge IS 'implements the >= operator';
CREATE OPERATOR >= (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ge,
  COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
);

CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING btree AS
  OPERATOR 1 <,
  OPERATOR 2 <=,
  OPERATOR 3 =,
  OPERATOR 4 >=,
  OPERATOR 5 >,
  FUNCTION 1 snowflake_layout_cmp(snowflake_layout, snowflake_layout);

-- A layout is often put together in SQL, or comes from a driver as a string. Where text and
-- a layout would both fit, PostgreSQL prefers text, so comparisons of strings stay what they are.
CREATE CAST (pg_catalog.text AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
CREATE CAST (pg_catalog.varchar AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
