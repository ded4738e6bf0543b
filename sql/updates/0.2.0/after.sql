GRANT SELECT ON idgen._checkpoint_lead TO PUBLIC;
GRANT UPDATE ON SEQUENCE idgen._checkpoint_lead TO pg_database_owner;

ALTER FUNCTION idgen.claim OWNER TO pg_database_owner;
ALTER FUNCTION idgen.renew OWNER TO pg_database_owner;
ALTER FUNCTION idgen.release OWNER TO pg_database_owner;
-- end.sql records these as their initial privileges.
SELECT set_config('idgen_script.old_members', (current_setting('idgen_script.old_members')::jsonb
  || jsonb_object_agg(concat(tableoid::oid, '/', oid), '{pg_database_owner=X/pg_database_owner}'))::text, true)
FROM pg_proc WHERE pronamespace = 'idgen'::regnamespace AND proowner = 'pg_database_owner'::regrole;

DO $$
BEGIN
  EXECUTE (SELECT format('COMMENT ON EXTENSION idgen IS %L', replace(obj_description(oid, 'pg_extension'), ' that never repeat', ''))
           FROM pg_extension WHERE extname = 'idgen');
END
$$;
