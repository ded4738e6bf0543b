-- IDs as 13 characters of Crockford's base 32.

CREATE FUNCTION snowflake_to_text(id bigint) RETURNS text
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_text IS
  'an ID as 13 characters of Crockford base 32, which sort as the IDs do';

CREATE FUNCTION snowflake_from_text(text) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_text IS 'the ID that 13 characters of Crockford base 32 spell';

