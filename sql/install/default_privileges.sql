-- The database's default privileges were meant for other objects, so what they gave or withheld is
-- undone: every object that this script has created starts from PostgreSQL's own defaults.
DO $$
DECLARE
  old_members CONSTANT jsonb := current_setting('idgen_script.old_members');
  member record;
  grantee text;
BEGIN
  FOR member IN
    SELECT object.kind, object.owner, object.acl, (pg_identify_object(d.classid, d.objid, 0)).identity
    FROM (SELECT 'TABLE', tableoid, oid, relowner, relacl FROM pg_class
          UNION ALL SELECT 'ROUTINE', tableoid, oid, proowner, proacl FROM pg_proc
          UNION ALL SELECT 'TYPE', tableoid, oid, typowner, typacl FROM pg_type
          UNION ALL SELECT 'SCHEMA', tableoid, oid, nspowner, nspacl FROM pg_namespace
         ) AS object (kind, classid, objid, owner, acl)
    JOIN pg_depend AS d USING (classid, objid)
    JOIN pg_extension AS e ON (e.tableoid, e.oid) = (d.refclassid, d.refobjid)
    WHERE e.extname = 'idgen' AND d.deptype = 'e' AND object.acl IS NOT NULL
      AND NOT old_members ? concat(d.classid, '/', d.objid)
  LOOP
    FOR grantee IN
      SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
      FROM aclexplode(member.acl) AS a WHERE a.grantee <> member.owner
    LOOP
      EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.identity, grantee);
    END LOOP;
    IF member.kind IN ('ROUTINE', 'TYPE') THEN
      EXECUTE format('GRANT ALL ON %s %s TO PUBLIC', member.kind, member.identity);
    END IF;
  END LOOP;
END
$$;
