-- adopt() and its helpers run with the caller's rights and check ownership themselves. So any role
-- may call them, also where the database's default privileges withhold new functions from PUBLIC.
DO $$
BEGIN
  EXECUTE (
    SELECT pg_catalog.format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC',
                             pg_catalog.string_agg(p.oid::regprocedure::text, ', '))
    FROM pg_catalog.pg_proc p
    JOIN pg_catalog.pg_depend d ON d.classid = p.tableoid AND d.objid = p.oid AND d.deptype = 'e'
    JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid AND e.extname = 'idgen'
    JOIN pg_catalog.pg_language l ON l.oid = p.prolang AND l.lanname = 'plpgsql'
    WHERE p.proname ~ '^_' AND NOT p.prosecdef);
END
$$;
GRANT EXECUTE ON FUNCTION idgen.adopt, idgen.unadopt, snowflake_min(timestamptz),
  snowflake_max(timestamptz) TO PUBLIC;
GRANT SELECT ON idgen.adoptable TO PUBLIC;
