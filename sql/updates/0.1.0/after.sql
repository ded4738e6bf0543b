-- Columns that 0.1.0 adopted still own their sequences, which frameworks would set to an issued ID. This
-- does what idgen.adopt() now does, without calling into the schema idgen. Each sequence stays locked
-- until the update ends, so only as many are taken as always fit.
DO $$
DECLARE
  own record;
  done integer := 0;
BEGIN
  FOR own IN
    SELECT s.seqrelid::regclass AS seq, obj_description(s.seqrelid, 'pg_class') AS note,
      format('%s.%I', a.attrelid::regclass, a.attname) AS column_name,
      (SELECT quote_ident(c.relname) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
       WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum
       ORDER BY i.indisprimary DESC, c.relname LIMIT 1) AS index_name
    FROM pg_sequence s
    JOIN pg_class q ON q.oid = s.seqrelid AND q.relpersistence <> 't'
    JOIN pg_depend d ON (d.classid, d.objid, d.refclassid, d.deptype) = (q.tableoid, q.oid, q.tableoid, 'a')
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
    JOIN pg_attrdef v ON (v.adrelid, v.adnum) = (a.attrelid, a.attnum)
    WHERE CASE WHEN v.adbin::text ^@ '{FUNCEXPR' AND v.adbin::text !~ '[{]VAR'
      THEN pg_get_expr(v.adbin, 0) = '@extschema@.next_snowflake()'::regprocedure::text END
  LOOP
    IF done = 1000 THEN
      RAISE WARNING 'some adopted columns still own their old sequences'
        USING HINT = 'Call idgen.adopt() again for each column whose state in idgen.adoptable is adopted.';
      EXIT;
    END IF;
    EXECUTE format('ALTER SEQUENCE %s OWNED BY NONE', own.seq);
    EXECUTE format('COMMENT ON SEQUENCE %s IS %L', own.seq, concat(
      CASE WHEN own.note ~ 'idgen: was GENERATED (ALWAYS|BY DEFAULT) AS IDENTITY$' THEN own.note
        ELSE concat(own.note || E'\n', 'idgen: was the sequence') END,
      ' of ', own.column_name, ' in index ' || own.index_name));
    done := done + 1;
  END LOOP;
END
$$;

GRANT EXECUTE ON FUNCTION idgen.configure, idgen.retire_worker(),
  idgen.current_status(), idgen.recent_events() TO pg_database_owner;
GRANT SELECT ON idgen.status, idgen.events TO pg_database_owner;
GRANT INSERT ON idgen.stored_layout, idgen.lease TO pg_database_owner;
GRANT UPDATE ON SEQUENCE idgen.checkpoint TO pg_database_owner;

-- Where next_snowflake() was kept from some roles, so are its new forms. That is the users' choice,
-- and not an initial privilege, so that dumps carry it.
DO $$
DECLARE
  plain CONSTANT regprocedure := '@extschema@.next_snowflake()';
  form regprocedure;
  grantee regrole;
BEGIN
  IF has_function_privilege('public', plain::oid, 'EXECUTE') THEN
    RETURN;
  END IF;
  FOREACH form IN ARRAY ARRAY['@extschema@.next_snowflake(pg_catalog.text)',
                              '@extschema@.next_snowflake(@extschema@.snowflake_layout)']::regprocedure[] LOOP
    EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', form);
    FOR grantee IN SELECT a.grantee FROM pg_proc AS p, aclexplode(p.proacl) AS a WHERE p.oid = plain LOOP
      EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', form, grantee);
    END LOOP;
    DELETE FROM pg_init_privs WHERE (classoid, objoid) = ('pg_proc'::regclass::oid, form::oid);
    DELETE FROM pg_shdepend
    WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (classid, objid, deptype) = ('pg_proc'::regclass::oid, form::oid, 'i');
  END LOOP;
END
$$;
