\echo Use "CREATE EXTENSION idgen" to load this file. \quit

-- Makes the schema idgen, and turns a clash of names into an error with a way out. A new public
-- function whose arguments are all built-in types needs a place in the list below.
DO $$
DECLARE
  callers_path CONSTANT text := pg_catalog.current_setting('search_path');
  home CONSTANT name := pg_catalog.current_schema();
  extension record;
  obstacle text;
BEGIN
  PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

  -- The script finds its own objects by the schema's name, so nobody may rename that meanwhile.
  SELECT e.oid, e.extnamespace AS home, r.rolsuper AS by_superuser INTO STRICT extension
  FROM pg_extension AS e
  JOIN pg_namespace AS n ON n.oid = e.extnamespace AND n.nspname = home
  JOIN pg_roles AS r ON r.oid = e.extowner
  WHERE e.extname = 'idgen' FOR SHARE OF n;

  SELECT p.oid::regprocedure INTO obstacle FROM pg_proc AS p
  WHERE p.pronamespace = extension.home
    AND (p.proname = 'next_snowflake' AND p.pronargs = p.pronargdefaults
         OR format('%s(%s)', p.proname, oidvectortypes(p.proargtypes)) IN (
           'next_snowflake(text)', 'next_snowflakes(bigint)', 'snowflake_decode(bigint)',
           'snowflake_timestamp(bigint)', 'snowflake_layout_info()',
           'snowflake_min(timestamp with time zone)', 'snowflake_max(timestamp with time zone)',
           'snowflake_make(timestamp with time zone, integer, integer)',
           'snowflake_to_text(bigint)', 'snowflake_from_text(text)',
           'snowflake_to_token(bigint, text, bytea)', 'snowflake_from_token(text, text, bytea[])'));
  IF FOUND THEN
    RAISE duplicate_function USING
      MESSAGE = format('function %s already exists', obstacle),
      DETAIL = 'idgen has a function of the same name.',
      HINT = 'Rename it, or put idgen''s functions elsewhere with CREATE EXTENSION idgen SCHEMA name.';
  END IF;
  SELECT t.oid::regtype INTO obstacle FROM pg_type AS t
  WHERE t.typnamespace = extension.home AND t.typname IN ('snowflake', 'snowflake_layout');
  IF FOUND THEN
    RAISE duplicate_object USING
      MESSAGE = format('type or table %s already exists', obstacle),
      DETAIL = 'idgen has a type of the same name.',
      HINT = 'Rename it, or put idgen''s types elsewhere with CREATE EXTENSION idgen SCHEMA name.';
  END IF;

  BEGIN
    IF home <> 'idgen' THEN
      -- One that was made in advance, as a schema file does, is replaced. That leaves nothing of
      -- its owner's rights in it, and it goes with the extension again.
      IF to_regnamespace('idgen') IS NOT NULL THEN
        DROP SCHEMA idgen RESTRICT;
      END IF;
      CREATE SCHEMA idgen;
      COMMENT ON SCHEMA idgen IS 'state and operator functions of the idgen extension';
    ELSIF NOT extension.by_superuser AND EXISTS (
      SELECT FROM pg_depend
      WHERE (refclassid, refobjid, deptype) = ('pg_namespace'::regclass::oid, extension.home, 'n')
        AND (classid, objid) <> ('pg_extension'::regclass::oid, extension.oid))
    THEN
      RAISE dependent_objects_still_exist;
    END IF;
  EXCEPTION WHEN dependent_objects_still_exist THEN
    RAISE duplicate_schema USING
      MESSAGE = 'schema "idgen" already exists and is not empty',
      DETAIL = 'idgen keeps its state in a schema of that name.',
      HINT = 'Rename the schema, or move its objects to another.';
  END;

  PERFORM set_config('idgen_script.old_members', '{}', true);  -- for default_privileges.sql
  PERFORM set_config('search_path', callers_path, true);
END
$$;
