-- idgen's routines call each other by name. Whoever may create in the schema idgen could add an
-- overload that fits better, and it would run with the rights of the next caller. With CREATE EXTENSION
-- idgen SCHEMA idgen, the schema was made by some other role, so it is taken over here.
DO $$
DECLARE
  home CONSTANT oid := 'idgen'::regnamespace;
  trusted CONSTANT oid[] := ARRAY(
    SELECT oid FROM pg_roles WHERE rolsuper
    UNION SELECT relowner FROM pg_class WHERE oid = 'idgen.lease'::regclass::oid);
  found_name text;
BEGIN
  IF (SELECT nspowner <> ALL (trusted) FROM pg_namespace WHERE oid = home) THEN
    ALTER SCHEMA idgen OWNER TO CURRENT_USER;
  END IF;
  FOR found_name IN
    SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_namespace AS n, aclexplode(n.nspacl) AS a
    WHERE n.oid = home AND a.privilege_type = 'CREATE' AND a.grantee <> ALL (trusted)
  LOOP
    EXECUTE format('REVOKE CREATE ON SCHEMA idgen FROM %s CASCADE', found_name);
  END LOOP;

  -- A type counts too, since a call with one argument can be read as a cast.
  WITH member AS (
    SELECT p.oid, p.proname FROM pg_proc AS p
    JOIN pg_depend AS d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
    WHERE p.pronamespace = home AND d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'idgen'))
  SELECT pg_describe_object(o.tableoid, o.oid, 0) INTO found_name
  FROM (SELECT tableoid, oid, proname, proowner FROM pg_proc WHERE pronamespace = home
        UNION ALL SELECT tableoid, oid, typname, typowner FROM pg_type WHERE typnamespace = home
       ) AS o (tableoid, oid, name, owner)
  WHERE o.owner <> ALL (trusted) AND o.name IN (SELECT proname FROM member) AND o.oid NOT IN (SELECT oid FROM member);
  IF FOUND THEN
    RAISE duplicate_function USING
      MESSAGE = format('%s has the name of one of idgen''s functions', found_name),
      DETAIL = 'idgen might call it with the rights of another role.',
      HINT = 'Drop it, or move it to another schema.';
  END IF;
END
$$;
