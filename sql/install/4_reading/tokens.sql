-- IDs as encrypted tokens. The key is an argument, so the extension stores no secret.

CREATE FUNCTION @extschema@.snowflake_to_token(id bigint, kind text, key bytea) RETURNS text
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_to_token(bigint, text, bytea) IS
  'an ID as a token that shows neither its time nor its order';

CREATE FUNCTION @extschema@.snowflake_from_token(token text, kind text, VARIADIC keys bytea[]) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_from_token(text, text, bytea[]) IS
  'the ID in a token of this kind that one of the keys made, or else null';

