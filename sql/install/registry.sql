-- The registry's protocol, written in src/pg/registry. Servers and applications of other versions call
-- these, so their arguments and errors never change.

CREATE FUNCTION idgen.claim(
  token uuid, layout snowflake_layout, clock timestamptz, ttl interval DEFAULT '60 seconds',
  holder text DEFAULT '', datacenter integer DEFAULT NULL, worker_id integer DEFAULT NULL,
  OUT worker integer, OUT valid_from timestamptz, OUT valid_until timestamptz)
AS 'MODULE_PATHNAME', 'idgen_claim' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.claim IS 'leases the lowest free worker number from this registry';

CREATE FUNCTION idgen.renew(
  token uuid, INOUT worker integer, replaces timestamptz, attempt uuid, clock timestamptz,
  ttl interval DEFAULT '60 seconds', OUT valid_from timestamptz, OUT valid_until timestamptz)
AS 'MODULE_PATHNAME', 'idgen_renew' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.renew IS 'moves the end of a lease on';

CREATE FUNCTION idgen.release(token uuid, worker integer, replaces timestamptz, used_until timestamptz)
RETURNS boolean
AS 'MODULE_PATHNAME', 'idgen_release' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.release IS 'gives back the unused rest of a lease';
