-- A role that may create objects in the extension's schema, or in one on the caller's search_path,
-- gets none of its code run. PostgreSQL prefers an exact match to pg_catalog's, wherever it lies.
BEGIN;
SELECT plan(3);
DROP EXTENSION idgen;
CREATE SCHEMA shared;

-- The decoys fail when they are run.
DO $$
DECLARE
  types CONSTANT text[] := '{oid, integer, bigint, name, text, text[], oid[], \"char\", regclass, regproc,
                             regprocedure, regtype, regrole, regnamespace, timestamptz}';
  body CONSTANT text := $b$LANGUAGE plpgsql AS 'BEGIN RAISE ''a decoy ran''; END'$b$;
  one text;
  other text;
  name text;
BEGIN
  FOREACH one IN ARRAY types LOOP
    FOREACH name IN ARRAY '{unnest, cardinality, quote_ident, aclexplode}'::text[] LOOP
      EXECUTE format('CREATE FUNCTION shared.%I(%s) RETURNS text %s', name, one, body);
    END LOOP;
    FOREACH other IN ARRAY types LOOP
      EXECUTE format('CREATE FUNCTION shared.decoy(%s, %s) RETURNS boolean %s', one, other, body);
      FOREACH name IN ARRAY '{=, <>, <, >, ||}'::text[] LOOP
        EXECUTE format('CREATE OPERATOR shared.%s (FUNCTION = shared.decoy, LEFTARG = %s, RIGHTARG = %s)',
                       name, one, other);
      END LOOP;
      EXECUTE format('CREATE FUNCTION shared.format(text, %s, %s) RETURNS text %s', one, other, body);
    END LOOP;
  END LOOP;
END
$$;
CREATE TABLE decoys AS
  SELECT classid, objid FROM pg_depend
  WHERE (refclassid, refobjid) = ('pg_namespace'::regclass::oid, 'shared'::regnamespace::oid);
CREATE TABLE orders (id bigserial PRIMARY KEY);
CREATE TEMP TABLE pg_class ();
CREATE TEMP TABLE lease ();

SELECT lives_ok('CREATE EXTENSION idgen SCHEMA shared', 'none runs during the installation');

SELECT is_empty($$
  SELECT pg_describe_object(d.classid, d.objid, 0), pg_describe_object(refclassid, refobjid, 0)
  FROM pg_depend d JOIN decoys ON (decoys.classid, decoys.objid) = (refclassid, refobjid)
  WHERE (d.classid, d.objid) NOT IN (TABLE decoys)$$,
  'none is built into a view or a function');

CREATE FUNCTION use_everything() RETURNS void LANGUAGE plpgsql SET search_path = shared, pg_catalog AS $$
BEGIN
  PERFORM idgen.configure('twitter');
  PERFORM snowflake_decode(next_snowflake()), idgen.retire_worker();
  PERFORM s::text, e::text, a::text FROM idgen.status s, idgen.events e, idgen.adoptable a;
  PERFORM idgen.adopt('public.orders', 'id');
  PERFORM idgen.unadopt('public.orders', 'id');
  DELETE FROM idgen.lease WHERE valid_until IS NULL;
END
$$;
SELECT lives_ok('SELECT use_everything()', 'none runs when a superuser uses the extension');

SELECT finish();
ROLLBACK;
