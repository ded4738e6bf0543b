CREATE FUNCTION next_snowflake() RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake() IS 'a new ID';

CREATE FUNCTION next_snowflakes(n bigint) RETURNS SETOF bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflakes' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflakes(bigint) IS 'n new IDs, increasing';

CREATE DOMAIN snowflake AS bigint DEFAULT next_snowflake();
COMMENT ON DOMAIN snowflake IS 'a bigint whose default is a new ID';

