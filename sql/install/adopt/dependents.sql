-- What stands on a column that must be widened, and which of that cannot be made again as it was.

-- rel is the view or index itself, or else the relation that the object belongs to. depth is greater
-- than that of all that the object uses, and null in a circle of views.
CREATE TYPE idgen._dependent AS (classid regclass, objid oid, rel regclass, kind text, depth integer,
                                 origin text);
COMMENT ON TYPE idgen._dependent IS 'internal: an object that must go before a column can change its type';

-- What makes PostgreSQL refuse ALTER COLUMN TYPE, and all that would go with the views among it.
CREATE FUNCTION idgen._dependents(columns idgen._column[]) RETURNS SETOF idgen._dependent
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  deepest CONSTANT integer := 200;
BEGIN
  RETURN QUERY
  WITH RECURSIVE direct AS (
    SELECT d.classid, d.objid, format('%s.%I', c.tbl, c.col) COLLATE "C" AS origin
    FROM unnest(columns) c, idgen._family(c.tbl) f, idgen._column_number(f.member, c.col) attnum,
      LATERAL (SELECT 'pg_class'::regclass::oid, f.member::oid, attnum::integer
               UNION ALL  -- GROUP BY and ON CONFLICT can rest on a constraint, which is made anew
               SELECT k.tableoid, k.oid, 0 FROM pg_constraint k
               WHERE k.conrelid = f.member AND attnum = ANY (k.conkey)) used (classid, objid, objsubid)
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = (used.classid, used.objid, used.objsubid)
    WHERE d.deptype = 'n' AND (d.classid::regclass::text ^@ 'pg_propgraph' OR d.classid = ANY (
      '{pg_rewrite,pg_trigger,pg_policy,pg_proc,pg_attrdef,pg_publication_rel}'::regclass[]))
  ), reached (classid, objid, origin, depth) AS (
    SELECT o.*, d.origin, 1 FROM direct d, idgen._whole_object(d.classid, d.objid) o
    UNION
    SELECT o.*, r.origin, r.depth + 1
    FROM reached r JOIN pg_class v ON r.classid = v.tableoid AND v.oid = r.objid AND v.relkind IN ('v', 'm')
    JOIN pg_type t ON t.oid = v.reltype,
      LATERAL (VALUES (v.tableoid, v.oid), (t.tableoid, t.oid), (t.tableoid, t.typarray)) used (classid, objid)
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = (used.classid, used.objid) AND d.deptype <> 'i',
      idgen._whole_object(d.classid, d.objid) o
    WHERE o.objid <> v.oid AND r.depth < deepest
  )
  SELECT r.classid::regclass, r.objid, idgen._relation_of(r.classid, r.objid),
    (pg_identify_object(r.classid, r.objid, 0)).type COLLATE "default", nullif(max(r.depth), deepest),
    string_agg(DISTINCT r.origin, ' and ') COLLATE "default"
  FROM reached r
  GROUP BY r.classid, r.objid
  ORDER BY max(r.depth), r.objid;
END
$$;
COMMENT ON FUNCTION idgen._dependents IS
  'internal: the views, triggers and the like that use the columns, in an order for creating them';

CREATE FUNCTION idgen._whole_object(INOUT classid oid, INOUT objid oid) RETURNS SETOF record
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF classid = 'pg_trigger'::regclass AND (SELECT t.tgparentid <> 0 FROM pg_trigger t WHERE t.oid = objid) THEN
    RETURN;  -- a partition's copy of a trigger goes with the original
  ELSIF classid = 'pg_rewrite'::regclass AND (SELECT r.ev_type = '1' FROM pg_rewrite r WHERE r.oid = objid) THEN
    objid := idgen._relation_of(classid, objid);
    classid := 'pg_class'::regclass;
  END IF;
  RETURN NEXT;
END
$$;
COMMENT ON FUNCTION idgen._whole_object IS 'internal: the object that is dropped to be rid of this one';

CREATE FUNCTION idgen._relation_of(classid oid, objid oid) RETURNS regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN CASE classid::regclass::text
    WHEN 'pg_class' THEN coalesce((SELECT i.indrelid FROM pg_index i WHERE i.indexrelid = objid), objid)
    WHEN 'pg_rewrite' THEN (SELECT r.ev_class FROM pg_rewrite r WHERE r.oid = objid)
    WHEN 'pg_trigger' THEN (SELECT t.tgrelid FROM pg_trigger t WHERE t.oid = objid)
    WHEN 'pg_policy' THEN (SELECT p.polrelid FROM pg_policy p WHERE p.oid = objid)
    WHEN 'pg_attrdef' THEN (SELECT d.adrelid FROM pg_attrdef d WHERE d.oid = objid)
    WHEN 'pg_constraint' THEN (SELECT k.conrelid FROM pg_constraint k WHERE k.oid = objid)
    WHEN 'pg_statistic_ext' THEN (SELECT s.stxrelid FROM pg_statistic_ext s WHERE s.oid = objid)
  END;
END
$$;
COMMENT ON FUNCTION idgen._relation_of IS 'internal: the table or view that an object is, or is on';

-- Null if the object can be rebuilt.
CREATE FUNCTION idgen._why_not_rebuilt(dependent idgen._dependent) RETURNS text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rel pg_class := (SELECT c FROM pg_class c WHERE c.oid = dependent.rel);
  is_view boolean := dependent.kind IN ('view', 'materialized view');
BEGIN
  RETURN CASE
    WHEN NOT (is_view OR dependent.kind IN ('rule', 'trigger', 'policy', 'index', 'statistics object')
              OR dependent.kind = 'default value' AND rel.relkind = 'v')
      OR dependent.kind IN ('index', 'statistics object') AND rel.relkind <> 'm'
      THEN 'idgen does not rebuild such an object'
    WHEN dependent.depth IS NULL THEN 'It is part of a circle of views'
    WHEN pg_is_other_temp_schema(rel.relnamespace) THEN 'It belongs to another session'
    WHEN NOT idgen._is_owner(rel.oid) THEN format('Only role %s can rebuild it', rel.relowner::regrole)
    WHEN NOT is_view THEN NULL
    WHEN idgen._is_extension_member('pg_class'::regclass, rel.oid) THEN 'It belongs to an extension'
    WHEN NOT has_schema_privilege(rel.relowner, rel.relnamespace, 'CREATE')
      THEN format('Role %s may not create it in schema %s', rel.relowner::regrole, rel.relnamespace::regnamespace)
    ELSE (SELECT format('Only role %s can give its grants again', min(g.grantor::regrole::text))
          FROM idgen._grants(rel.oid) g
          WHERE g.grantor <> rel.relowner AND NOT (pg_has_role(session_user, g.grantor, 'MEMBER')
            AND has_schema_privilege(g.grantor, rel.relnamespace, 'USAGE'))
          HAVING count(*) > 0)
  END;
END
$$;
COMMENT ON FUNCTION idgen._why_not_rebuilt IS 'internal: why the caller cannot make an object again';

CREATE FUNCTION idgen._dependent_obstacles(columns idgen._column[], dependents idgen._dependent[]) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'immovable',
    format('%s depends on %s, which must be widened. %s. Drop it first and create it again afterwards.',
           pg_describe_object(d.classid, d.objid, 0), d.origin, reason),
    CASE WHEN d.kind = 'function' OR d.kind = 'procedure' THEN idgen._drop_statement(d.classid, d.objid) END
  FROM unnest(dependents) d, idgen._why_not_rebuilt(d) reason
  WHERE reason IS NOT NULL
  ORDER BY d.depth DESC, d.objid;

  -- PostgreSQL cannot convert rows that are stored as values.
  RETURN QUERY
  SELECT DISTINCT 'immovable',
    format('%s stores whole rows of %s, whose type must change. Drop it first and create it again afterwards.',
           pg_describe_object(d.classid, d.objid, d.objsubid), changed.rel), NULL
  FROM (SELECT f.member FROM unnest(columns) c, idgen._family(c.tbl) f
        UNION SELECT v.rel FROM unnest(dependents) v WHERE v.kind ~ 'view') changed (rel),
    LATERAL (SELECT unnest(ARRAY[t.oid, t.typarray]) FROM pg_type t
             WHERE t.oid = (SELECT r.reltype FROM pg_class r WHERE r.oid = changed.rel)) row_type (id)
  JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = row_type.id
  WHERE d.classid = 'pg_class'::regclass AND d.objsubid > 0
    AND (SELECT r.relkind IN ('r', 'p', 'm') FROM pg_class r WHERE r.oid = d.objid);
END
$$;
COMMENT ON FUNCTION idgen._dependent_obstacles IS
  'internal: what uses the columns and cannot be rebuilt faithfully';
