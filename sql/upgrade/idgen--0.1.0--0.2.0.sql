\echo Use "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- The sections follow the folders of sql/install. Functions and views that users may depend on are
-- replaced in place.

-- == Schema

-- The script finds objects by their schema's name. Whoever owns the extension's schema could have
-- renamed it and put another in its place, and may not do so meanwhile.
DO $$
DECLARE
  callers_path CONSTANT text := pg_catalog.current_setting('search_path');
  home CONSTANT name := pg_catalog.current_schema();
BEGIN
  PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
  PERFORM FROM pg_extension AS e
  JOIN pg_namespace AS n ON n.oid = e.extnamespace AND n.nspname = home
  WHERE e.extname = 'idgen' FOR SHARE OF n;
  IF NOT FOUND OR NOT EXISTS (
    SELECT FROM pg_extension WHERE extname = 'idgen' AND to_regclass('idgen.lease')::oid = ANY (extconfig))
  THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'schema "idgen" does not hold the extension''s tables',
      HINT = 'Give the schema that holds them its name back.';
  END IF;

  -- For the last section. Unlogged, so that no publication sends it.
  CREATE UNLOGGED TABLE idgen._old_members USING heap AS
    SELECT d.classid, d.objid, i.initprivs
    FROM pg_depend AS d
    JOIN pg_extension AS e ON (e.tableoid, e.oid) = (d.refclassid, d.refobjid)
    LEFT JOIN pg_init_privs AS i ON (i.classoid, i.objoid, i.objsubid) = (d.classid, d.objid, 0)
    WHERE e.extname = 'idgen' AND d.deptype = 'e';
  PERFORM set_config('search_path', callers_path, true);
END
$$;


-- == Types


-- == Storage


-- == Generator

-- Where the extension was created. It tells a copy from its origin even if neither has made an ID.
CREATE FUNCTION idgen._this_place() RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_this_place' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._this_place() IS 'internal: a hash of where this server runs, and of its timeline';

CREATE SEQUENCE idgen._birthplace MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen._birthplace IS 'internal: where the extension was created';
SELECT pg_catalog.setval('idgen._birthplace'::pg_catalog.regclass, idgen._this_place());

CREATE FUNCTION next_snowflake(layout snowflake_layout) RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake_of_layout' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake(snowflake_layout) IS
  'a new ID of this layout, which a database that was never configured or used is given first';

-- A literal picks this form, so a column's default is printed as it was written. Frameworks compare
-- that text with their models.
CREATE FUNCTION next_snowflake(layout text) RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake_of_text' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake(text) IS
  'a new ID of this layout, which a database that was never configured or used is given first';


-- == Reading


-- == Registry


-- == Operations


-- == Adoption


-- == Partitions


-- == Privileges

SET LOCAL search_path = pg_catalog, pg_temp;

-- As in a fresh install, default privileges are undone for the new objects. Their grants follow.
DO $$
DECLARE
  member record;
  grantee text;
BEGIN
  FOR member IN
    SELECT object.kind, object.owner, object.acl, (pg_identify_object(d.classid, d.objid, 0)).identity
    FROM (SELECT 'TABLE', tableoid, oid, relowner, relacl FROM pg_class
          UNION ALL SELECT 'FUNCTION', tableoid, oid, proowner, proacl FROM pg_proc
          UNION ALL SELECT 'TYPE', tableoid, oid, typowner, typacl FROM pg_type
          UNION ALL SELECT 'SCHEMA', tableoid, oid, nspowner, nspacl FROM pg_namespace
         ) AS object (kind, classid, objid, owner, acl)
    JOIN pg_depend AS d USING (classid, objid)
    JOIN pg_extension AS e ON (e.tableoid, e.oid) = (d.refclassid, d.refobjid)
    WHERE e.extname = 'idgen' AND d.deptype = 'e' AND object.acl IS NOT NULL
      AND (d.classid, d.objid) NOT IN (SELECT classid, objid FROM idgen._old_members)
  LOOP
    FOR grantee IN
      SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
      FROM aclexplode(member.acl) AS a WHERE a.grantee <> member.owner
    LOOP
      EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.identity, grantee);
    END LOOP;
    IF member.kind IN ('FUNCTION', 'TYPE') THEN
      EXECUTE format('GRANT ALL ON %s %s TO PUBLIC', member.kind, member.identity);
    END IF;
  END LOOP;
END
$$;

REVOKE EXECUTE ON FUNCTION idgen._this_place() FROM PUBLIC;
GRANT SELECT ON idgen._birthplace TO PUBLIC;

GRANT EXECUTE ON FUNCTION idgen.configure, idgen.retire_worker(),
  idgen.current_status(), idgen.recent_events() TO pg_database_owner;
GRANT SELECT ON idgen.status, idgen.events TO pg_database_owner;
GRANT INSERT ON idgen.stored_layout, idgen.lease TO pg_database_owner;
GRANT UPDATE ON SEQUENCE idgen.checkpoint TO pg_database_owner;

-- A GRANT in this script records all of an object's privileges as the extension's own, and pg_dump
-- would then leave out those that users had granted. So the record is put back, with only the
-- database owner's added. From 17 on, pg_shdepend lists the roles in it too.
UPDATE pg_init_privs AS i
SET initprivs = m.initprivs || ARRAY(SELECT item FROM unnest(i.initprivs) AS item
                                     WHERE starts_with(item::text, 'pg_database_owner='))
FROM idgen._old_members AS m
WHERE (i.classoid, i.objoid, i.objsubid) = (m.classid, m.objid, 0)
  AND i.initprivs::text <> m.initprivs::text;
DELETE FROM pg_shdepend AS s USING idgen._old_members AS m
WHERE s.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND (s.classid, s.objid, s.objsubid, s.deptype) = (m.classid, m.objid, 0, 'i')
  AND NOT EXISTS (SELECT FROM aclexplode(m.initprivs) AS a WHERE s.refobjid IN (a.grantor, a.grantee));

DROP TABLE idgen._old_members;

