-- The functions that make IDs. They are written in src/pg/generator.

CREATE FUNCTION next_snowflake() RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake() IS 'a new ID';

CREATE FUNCTION next_snowflake(layout snowflake_layout) RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake_of_layout' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake(snowflake_layout) IS
  'a new ID, if the database has this layout or can be given it';

-- A literal picks this form, so a column's default is printed as it was written. Frameworks compare
-- that text with their models.
CREATE FUNCTION next_snowflake(layout text) RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake_of_text' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake(text) IS
  'a new ID, if the database has this layout or can be given it';

CREATE FUNCTION next_snowflakes(n bigint) RETURNS SETOF bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflakes' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflakes(bigint) IS 'n new IDs, increasing';

CREATE FUNCTION idgen.backdate(tbl regclass, col name, ts timestamptz) RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_backdate' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.backdate(regclass, name, timestamptz) IS 'an ID of a past time that no row of the table has';
