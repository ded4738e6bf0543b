\echo Use "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- Checks the ground, and drops the private routines and types. The present ones follow. The
-- search_path that it sets also holds for the hand-written files.
DO $$
DECLARE
  home CONSTANT name := pg_catalog.current_schema();
  extension oid;
  members oid[];
  stranger text;
BEGIN
  PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

  -- The script finds objects by their schema's name. Whoever owns the extension's schema could have
  -- renamed it and put another in its place, and may not do so meanwhile.
  PERFORM FROM pg_namespace WHERE nspname = 'idgen' FOR SHARE;
  SELECT e.oid INTO extension FROM pg_extension AS e
  JOIN pg_namespace AS n ON n.oid = e.extnamespace AND n.nspname = home
  WHERE e.extname = 'idgen' AND to_regclass('idgen.lease')::oid = ANY (e.extconfig) FOR SHARE OF n;
  IF NOT FOUND THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'schema "idgen" does not hold the extension''s tables',
      HINT = 'Give the schema that holds them its name back.';
  END IF;

  -- The extension's owner can add a function of their own to it, and would still own that function
  -- after the script has replaced its body.
  members := ARRAY(SELECT objid FROM pg_depend WHERE (refobjid, deptype) = (extension, 'e'));
  SELECT p.oid::regprocedure INTO stranger FROM pg_proc AS p JOIN pg_roles AS r ON r.oid = p.proowner
  WHERE p.oid = ANY (members) AND NOT r.rolsuper
    AND r.oid <> (SELECT relowner FROM pg_class WHERE oid = 'idgen.lease'::regclass::oid)
    AND (r.rolname, p.pronamespace::regnamespace::text, p.probin) IS DISTINCT FROM ('pg_database_owner', 'idgen', '$libdir/idgen');
  IF FOUND THEN
    RAISE duplicate_function USING
      MESSAGE = format('function %s is part of extension "idgen", but has another owner', stranger),
      HINT = 'If it is idgen''s, give it to a superuser. If not, remove it with ALTER EXTENSION idgen DROP FUNCTION.';
  END IF;

  -- For default_privileges.sql and end.sql: the members so far, with their initial privileges.
  PERFORM set_config('idgen_script.old_members',
                     jsonb_object_agg(concat(d.classid, '/', d.objid), i.initprivs::text)::text, true)
  FROM pg_depend AS d
  LEFT JOIN pg_init_privs AS i ON (i.classoid, i.objoid, i.objsubid) = (d.classid, d.objid, 0)
  WHERE (d.refobjid, d.deptype) = (extension, 'e');

  -- Users' views may rest on idgen.adoptable, so it stays, and for a moment uses no function.
  EXECUTE (SELECT 'CREATE OR REPLACE VIEW idgen.adoptable AS SELECT '
             || string_agg(format('NULL::%s %s AS %I', atttypid::regtype,
                                  'COLLATE ' || nullif(attcollation, 0)::regcollation, attname), ', ' ORDER BY attnum)
           FROM pg_attribute WHERE attrelid = 'idgen.adoptable'::regclass::oid AND attnum > 0);
  -- A support function stays too, since a public function depends on it.
  EXECUTE (SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
           WHERE oid = ANY (members) AND proname ^@ '_' AND oid NOT IN (SELECT prosupport FROM pg_proc));
  EXECUTE (SELECT 'DROP TYPE ' || string_agg(oid::regtype::text, ', ') FROM pg_type
           WHERE oid = ANY (members) AND typname ^@ '_' AND typtype = 'c' AND typname <> '_column');
END
$$;
