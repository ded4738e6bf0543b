-- Who may use the generator's objects. The database's default privileges were meant for other
-- objects, so all that they gave is taken back first.
DO $$
DECLARE
  statement text;
BEGIN
  FOR statement IN
    SELECT DISTINCT pg_catalog.format('REVOKE ALL ON %s %s FROM %s', object.kind, object.name,
                           CASE WHEN acl.grantee = 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END)
    FROM (SELECT 'TABLE', oid::regclass::text, relowner, relacl FROM pg_class
          WHERE oid = ANY ('{idgen.checkpoint, idgen.seal_epoch, idgen.seal_shape, idgen.stored_layout,
                             idgen.lease, idgen.registry_era, idgen.status, idgen.events}'::regclass[])
          UNION ALL
          SELECT 'FUNCTION', oid::regprocedure::text, proowner, coalesce(proacl, pg_catalog.acldefault('f', proowner))
          FROM pg_proc
          WHERE oid = ANY ('{idgen.configure, idgen.guard_layout, idgen.guard_lease, idgen.claim,
                             idgen.renew, idgen.release, idgen.retire_worker, idgen.current_status,
                             idgen.recent_events}'::regproc[])) AS object (kind, name, owner, acls),
         pg_catalog.aclexplode(object.acls) AS acl
    WHERE acl.grantee <> object.owner
  LOOP
    EXECUTE statement;
  END LOOP;
END
$$;

GRANT EXECUTE ON FUNCTION next_snowflake(), next_snowflakes(bigint), idgen.layout(), idgen.healthy()
  TO PUBLIC;

-- So that every role that could dump the database still can.
GRANT SELECT ON idgen.checkpoint, idgen.seal_epoch, idgen.seal_shape, idgen.stored_layout,
  idgen.lease, idgen.registry_era TO PUBLIC;

GRANT EXECUTE ON FUNCTION idgen.current_status(), idgen.recent_events() TO pg_monitor;
GRANT SELECT ON idgen.status, idgen.events TO pg_monitor;

