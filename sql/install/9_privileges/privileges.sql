-- Who may use what. This file comes last, so that it sees every object.

-- The database's default privileges were meant for other objects, so what they gave or withheld is
-- undone: every object starts from PostgreSQL's own defaults.
DO $$
DECLARE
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

GRANT USAGE ON SCHEMA idgen TO PUBLIC;

REVOKE EXECUTE ON FUNCTION idgen.configure, idgen.guard_layout, idgen.guard_lease, idgen.claim,
  idgen.renew, idgen.release, idgen.retire_worker, idgen.current_status, idgen.recent_events,
  idgen._this_place
  FROM PUBLIC;

-- So that every role that could dump the database still can.
GRANT SELECT ON idgen.checkpoint, idgen.spare_checkpoint, idgen.seal_epoch, idgen.seal_shape,
  idgen._birthplace, idgen.stored_layout, idgen.lease, idgen.registry_era TO PUBLIC;

GRANT SELECT ON idgen.adoptable TO PUBLIC;

GRANT EXECUTE ON FUNCTION idgen.current_status(), idgen.recent_events() TO pg_monitor;
GRANT SELECT ON idgen.status, idgen.events TO pg_monitor;

-- The database's owner may operate idgen, and write what a restore writes. The library confines
-- idgen.retire_worker() and idgen.events to this database for a role that has no other grant.
GRANT EXECUTE ON FUNCTION idgen.configure, idgen.retire_worker(),
  idgen.current_status(), idgen.recent_events() TO pg_database_owner;
GRANT SELECT ON idgen.status, idgen.events TO pg_database_owner;
GRANT INSERT ON idgen.stored_layout, idgen.lease TO pg_database_owner;
GRANT UPDATE ON SEQUENCE idgen.checkpoint TO pg_database_owner;
