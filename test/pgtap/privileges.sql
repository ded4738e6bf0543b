-- What each kind of role may do with each object of the extension. A new public object fails this test
-- until it is listed here.
BEGIN;
SELECT no_plan();

CREATE ROLE ordinary;
CREATE ROLE table_owner;
CREATE ROLE watcher IN ROLE pg_monitor;
CREATE ROLE registry;
CREATE TABLE orders (id bigserial PRIMARY KEY);
ALTER TABLE orders OWNER TO table_owner;

-- An overloaded name is listed once for each form.
CREATE TABLE listed AS
SELECT kind, unnest(regexp_split_to_array(names, '\s+')) AS name, privileges, role
FROM (VALUES
  ('schema', 'idgen', 'USAGE', 'anyone'),
  ('sequence', '_checkpoint_lead checkpoint spare_checkpoint seal_epoch seal_shape', 'SELECT', 'anyone'),
  ('table', 'lease registry_era stored_layout', 'SELECT', 'anyone'),
  ('view', 'adoptable', 'SELECT', 'anyone'),
  ('view', 'events status', 'SELECT', 'watcher'),
  ('function', 'current_status recent_events', 'EXECUTE', 'watcher'),
  ('function', 'claim release renew', 'EXECUTE', 'registry'),
  ('function', 'configure guard_layout guard_lease retire_worker', 'EXECUTE', 'nobody'),
  ('function', 'adopt adoption_plan healthy layout next_snowflake next_snowflake next_snowflake next_snowflakes unadopt
    snowflake_decode snowflake_decode snowflake_layout_info snowflake_layout_info
    snowflake_make snowflake_make snowflake_max snowflake_max snowflake_min snowflake_min
    snowflake_timestamp snowflake_timestamp snowflake_from_text snowflake_to_text
    snowflake_layout_in snowflake_layout_out snowflake_layout_recv snowflake_layout_send
    snowflake_layout_cmp snowflake_layout_eq snowflake_layout_ne snowflake_layout_lt
    snowflake_layout_le snowflake_layout_gt snowflake_layout_ge', 'EXECUTE', 'anyone'),
  ('function', 'snowflake_make snowflake_make snowflake_from_token snowflake_to_token maintain_partitions backdate',
    'EXECUTE', 'anyone'),
  ('procedure', 'adopt_all', 'EXECUTE', 'anyone'),
  ('type', 'snowflake snowflake_layout', 'USAGE', 'anyone'),
  ('event trigger', 'idgen_guard_foreign_keys idgen_guard_sequences', NULL, 'nobody'),
  ('operator', '= <> < <= > >=', NULL, 'nobody'),
  ('operator class', 'snowflake_layout_ops', NULL, 'nobody'),
  ('operator family', 'snowflake_layout_ops', NULL, 'nobody')
) AS groups (kind, names, privileges, role);

-- Casts, arrays and a table's row type have no privileges of their own.
CREATE VIEW member AS
SELECT object.type AS kind, object.object_names[cardinality(object.object_names)] AS name, d.objid,
  coalesce(p.proacl, c.relacl, t.typacl, n.nspacl,
           acldefault('f', p.proowner), acldefault('T', t.typowner)) AS acl
FROM pg_depend d
JOIN pg_extension e ON (d.refclassid, d.refobjid, d.deptype) = (e.tableoid, e.oid, 'e')
CROSS JOIN pg_identify_object_as_address(d.classid, d.objid, 0) AS object
LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid)
LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
LEFT JOIN pg_type t ON (t.tableoid, t.oid) = (d.classid, d.objid)
LEFT JOIN pg_namespace n ON (n.tableoid, n.oid) = (d.classid, d.objid)
WHERE e.extname = 'idgen' AND object.type <> 'cast' AND t.typcategory IS DISTINCT FROM 'A' AND c.relkind IS DISTINCT FROM 'c'
  AND NOT EXISTS (SELECT FROM pg_class WHERE oid = t.typrelid AND relkind <> 'c');

-- Private routines and types run with their caller's rights, as a test below shows.
INSERT INTO listed
SELECT kind, regexp_replace(name, '.*[.]', ''), CASE kind WHEN 'type' THEN 'USAGE' ELSE 'EXECUTE' END, 'anyone'
FROM member WHERE name ~ '(^|[.])_[a-z_]+$' AND kind IN ('function', 'type');

CREATE FUNCTION privileges_are_as_listed(circumstance text) RETURNS SETOF text LANGUAGE sql AS $$
  GRANT EXECUTE ON FUNCTION idgen.claim, idgen.renew, idgen.release TO registry;
  SELECT bag_eq(
    format($q$SELECT kind, regexp_replace(name, '.*[.]', ''),
                (SELECT string_agg(DISTINCT privilege_type, ' ') FROM aclexplode(acl)
                 WHERE grantee = 0 OR pg_has_role(%L, grantee, 'USAGE'))
              FROM member$q$, role),
    format($q$SELECT kind, name, CASE WHEN role IN ('anyone', %L) THEN privileges END FROM listed$q$, role),
    format('%s: %s', circumstance, role))
  FROM unnest('{ordinary, table_owner, watcher, registry}'::text[]) AS role
$$;

SELECT privileges_are_as_listed('as installed');

SELECT bag_eq($$
  SELECT regexp_replace(name, '.*[.]', '') || ' ' || privilege_type FROM member, aclexplode(acl)
  WHERE grantee = 'pg_database_owner'::regrole$$,
  '{configure EXECUTE, retire_worker EXECUTE, current_status EXECUTE, recent_events EXECUTE, status SELECT,
    claim EXECUTE, renew EXECUTE, release EXECUTE, events SELECT, stored_layout INSERT, lease INSERT, checkpoint UPDATE, _checkpoint_lead UPDATE}'::text[],
  'the database''s owner has these besides');

SELECT is_empty($$SELECT name FROM member JOIN pg_proc p ON p.oid = objid WHERE prosecdef$$,
                'no function runs SQL with its owner''s rights');
SELECT is_empty($$
  SELECT name FROM member JOIN pg_proc p ON p.oid = objid JOIN pg_language l ON l.oid = prolang
  WHERE lanname <> 'c' AND prosqlbody IS NULL
    AND prokind <> 'p'  -- one that commits cannot, and has a test of its own
    AND ('search_path=pg_catalog, pg_temp' = ANY (proconfig)) IS NOT TRUE$$,
  'every function that looks up names pins its search_path');

CREATE FUNCTION outcome(role name, statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('role', role, true);
  EXECUTE statement;
  RESET ROLE;
  RETURN 'allowed';
EXCEPTION WHEN insufficient_privilege THEN
  RETURN 'denied';
END
$$;

SELECT is(outcome(role, statement), CASE WHEN allowed IN ('anyone', role) THEN 'allowed' ELSE 'denied' END,
          format('%s: %s', role, statement))
FROM (VALUES
  ('anyone', $$SELECT snowflake_decode(next_snowflake()), next_snowflakes(2), idgen.healthy()$$),
  ('anyone', $$SELECT * FROM idgen.adoptable, idgen.checkpoint, idgen.lease$$),
  ('table_owner', $$SELECT idgen.adopt('orders', 'id')$$),
  ('watcher', $$SELECT * FROM idgen.status, idgen.events$$),
  ('registry', $$SELECT idgen.release(gen_random_uuid(), 0, now(), now())$$),
  ('nobody', $$SELECT setval('idgen.checkpoint', 1)$$),
  ('nobody', $$SELECT nextval('idgen.seal_epoch')$$),
  ('nobody', $$ALTER SEQUENCE idgen.checkpoint RESTART$$),
  ('nobody', $$SELECT idgen.retire_worker()$$),
  ('nobody', $$UPDATE idgen.lease SET worker = 1$$),
  ('nobody', $$SELECT FROM idgen.lease FOR SHARE$$),
  ('nobody', $$LOCK idgen.lease$$),
  ('nobody', $$SELECT idgen.configure('default')$$),
  ('nobody', $$INSERT INTO idgen.stored_layout VALUES ('discord')$$),
  ('nobody', $$COMMENT ON EXTENSION idgen IS 'layout: discord'$$),
  ('nobody', $$SET idgen.checkpoint_window = '1min'$$),
  ('nobody', $$SHOW idgen.registry$$),
  ('nobody', $$CREATE TABLE idgen.intruder ()$$),
  ('nobody', $$DROP EXTENSION idgen CASCADE$$)
) AS cases (allowed, statement), unnest('{ordinary, table_owner, watcher, registry}'::text[]) AS role
-- pg_monitor reads all settings.
WHERE (role, statement) <> ('watcher', 'SHOW idgen.registry');

SET client_min_messages = warning;
DROP EXTENSION idgen CASCADE;

ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, ordinary, pg_monitor;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO PUBLIC, table_owner;
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO ordinary WITH GRANT OPTION;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TYPES TO ordinary;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC, registry;
CREATE EXTENSION idgen;
SELECT privileges_are_as_listed('under generous default privileges');
DROP EXTENSION idgen;

ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC, ordinary;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TYPES FROM PUBLIC, ordinary;
CREATE EXTENSION idgen;
SELECT privileges_are_as_listed('under strict default privileges');

SELECT finish();
ROLLBACK;
