-- A GRANT in this script records all of an object's privileges as the extension's own, and pg_dump
-- would then leave out those that users had granted. So the record is put back, with only the
-- database owner's added. From PostgreSQL 17 on, pg_shdepend lists the roles in the record too.
WITH old AS (
  SELECT split_part(key, '/', 1)::oid AS classid, split_part(key, '/', 2)::oid AS objid, value::aclitem[] AS initprivs
  FROM jsonb_each_text(current_setting('idgen_script.old_members')::jsonb)
), restored AS (
  UPDATE pg_init_privs AS i
  SET initprivs = old.initprivs || ARRAY(
    SELECT item FROM unnest(i.initprivs) AS item
    WHERE item::text ^@ 'pg_database_owner=' AND NOT old.initprivs @> item)
  FROM old
  WHERE (i.classoid, i.objoid, i.objsubid) = (old.classid, old.objid, 0) AND i.initprivs::text <> old.initprivs::text
  RETURNING i.*
)
DELETE FROM pg_shdepend AS s USING restored AS r
WHERE s.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND (s.classid, s.objid, s.objsubid, s.deptype) = (r.classoid, r.objoid, 0, 'i')
  AND NOT EXISTS (SELECT FROM aclexplode(r.initprivs) AS a WHERE s.refobjid IN (a.grantor, a.grantee));
