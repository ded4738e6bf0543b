-- Who may use what. test/pgtap/privileges.sql lists each object with the roles that may use it.
--
-- Rights go to pg_database_owner, not to a named role, so they follow a template copy, a restore and a
-- change of owner. It gets no grant option, since a dump that replays such a grant needs a superuser.

GRANT USAGE ON SCHEMA idgen TO PUBLIC;

-- As their owner, it can let other roles lease. It cannot replace them, having no right to create here.
ALTER FUNCTION idgen.claim OWNER TO pg_database_owner;
ALTER FUNCTION idgen.renew OWNER TO pg_database_owner;
ALTER FUNCTION idgen.release OWNER TO pg_database_owner;

REVOKE EXECUTE ON FUNCTION idgen.configure, idgen.guard_layout, idgen.guard_lease, idgen.claim,
  idgen.renew, idgen.release, idgen.retire_worker, idgen.current_status, idgen.recent_events
  FROM PUBLIC;

-- So that every role that could dump the database still can.
GRANT SELECT ON idgen.checkpoint, idgen.spare_checkpoint, idgen.seal_epoch, idgen.seal_shape,
  idgen._checkpoint_lead, idgen.stored_layout, idgen.lease, idgen.registry_era TO PUBLIC;

GRANT SELECT ON idgen.adoptable TO PUBLIC;

GRANT EXECUTE ON FUNCTION idgen.current_status(), idgen.recent_events() TO pg_monitor;
GRANT SELECT ON idgen.status, idgen.events TO pg_monitor;

-- The database's owner may operate idgen, and write what a restore writes. The library confines
-- idgen.retire_worker() and idgen.events to this database for a role that has no other grant.
GRANT EXECUTE ON FUNCTION idgen.configure, idgen.retire_worker(),
  idgen.current_status(), idgen.recent_events() TO pg_database_owner;
GRANT SELECT ON idgen.status, idgen.events TO pg_database_owner;
GRANT INSERT ON idgen.stored_layout, idgen.lease TO pg_database_owner;
GRANT UPDATE ON SEQUENCE idgen.checkpoint, idgen._checkpoint_lead TO pg_database_owner;
