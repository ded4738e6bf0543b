-- Functions, triggers and views that pass a column's values through integer. A key's values are followed along
-- the flows, and whatever narrow thing they meet gets a warning. Each query here serves all keys together.

-- Values are followed from a reached column either with the edges or against them, but not both: two callers
-- of one function need not pass it the same thing. They are not followed beyond another column.
CREATE FUNCTION idgen._holders(flows idgen._flow[], reach jsonb) RETURNS TABLE (label text, origin text)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  onward jsonb := (
    SELECT jsonb_object_agg(e.start, e.ends) FROM (
      SELECT d.start, jsonb_agg(DISTINCT d.finish) AS ends
      FROM unnest(flows) f, LATERAL (VALUES ('>' || f.source, f.target), ('<' || f.target, f.source),
        -- What is stored in a column is that column's kind of value.
        (CASE WHEN NOT f.target ^@ 'f' THEN '>' || f.target END, f.source)) d (start, finish)
      WHERE d.start IS NOT NULL AND d.finish IS NOT NULL GROUP BY d.start) e);
BEGIN
  RETURN QUERY
  WITH RECURSIVE held (label, origin, direction) AS (
    SELECT DISTINCT l, l, d FROM unnest(flows) f, unnest(ARRAY[f.source, f.target]) l, unnest('{>,<}'::text[]) d
    WHERE reach ? l OR l = 'any'
    UNION
    SELECT l, h.origin, h.direction FROM held h, jsonb_array_elements_text(onward -> (h.direction || h.label)) l
    WHERE (h.label ^@ 'f' OR h.label = h.origin) AND NOT reach ? l AND l <> 'any'
  )
  SELECT DISTINCT h.label, h.origin FROM held h;
END
$$;
COMMENT ON FUNCTION idgen._holders IS 'internal: the slots and columns that hold the values of the reached columns';

-- subject is the label of a key, or "any".
CREATE FUNCTION idgen._flow_warnings(flows idgen._flow[], reach jsonb) RETURNS TABLE (subject text, warning text)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  origins jsonb := (SELECT jsonb_object_agg(o.label, o.list) FROM (
    SELECT h.label, jsonb_agg(h.origin) AS list FROM idgen._holders(flows, reach) h GROUP BY h.label) o);
BEGIN
  RETURN QUERY
  SELECT coalesce(idgen._column_label(k.tbl, k.col), 'any'), format(
    'Function %s%s %s through integer, in %s. Change that to bigint.', f.fn,
    ', run by trigger ' || min(quote_ident(t.tgname))
      || coalesce(' and ' || nullif(count(DISTINCT t.tgname) - 1, 0) || ' more', '') || ',',
    coalesce('takes ' || k.tbl || '.' || quote_ident(k.col), 'may take the keys of any table'),
    string_agg(DISTINCT f.how COLLATE "C", ' and ')) COLLATE "default"
  FROM unnest(flows) f, jsonb_array_elements_text(origins -> f.source) origin
  LEFT JOIN idgen._labelled_column(nullif(origin, 'any')) c ON true
  LEFT JOIN idgen._keys_reaching(reach, c.tbl, c.col) k ON true
  LEFT JOIN LATERAL (SELECT * FROM pg_trigger g WHERE g.tgrelid = c.tbl AND g.tgfoid = f.fn OFFSET 0) t ON true
  WHERE f.how IS NOT NULL AND (f.source ^@ 'f' OR f.source = origin AND f.source IS DISTINCT FROM f.target)
  GROUP BY f.fn, k.tbl, k.col;

  RETURN QUERY
  SELECT idgen._column_label(k.tbl, k.col), idgen._copy_warning(copy.tbl, copy.col, k.tbl)
  FROM jsonb_each(origins) o, jsonb_array_elements_text(o.value) origin,
    idgen._labelled_column(CASE WHEN o.key ~ '^[0-9]' AND o.key <> origin THEN o.key END) copy,
    idgen._labelled_column(nullif(origin, 'any')) c, idgen._keys_reaching(reach, c.tbl, c.col) k
  WHERE idgen._is_loose(copy.tbl, copy.col);
END
$$;
COMMENT ON FUNCTION idgen._flow_warnings IS 'internal: the narrow slots and columns that functions bring a key to';

-- Such a cast may be one that PostgreSQL added, from smallint, and that becomes a narrowing one.
CREATE FUNCTION idgen._cast_warnings(columns idgen._column[]) RETURNS TABLE (tbl regclass, col name, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH definition AS MATERIALIZED (
    SELECT DISTINCT o.classid, o.objid
    FROM unnest(columns) c, LATERAL (
        SELECT d.classid, d.objid FROM pg_depend d
        WHERE (d.refclassid, d.refobjid, d.refobjsubid)
            = ('pg_class'::regclass, c.tbl, idgen._column_number(c.tbl, c.col))
          AND (d.deptype = 'n' AND d.classid = ANY ('{pg_rewrite,pg_trigger,pg_policy}'::regclass[])
               OR EXISTS (SELECT FROM pg_constraint k WHERE (k.tableoid, k.oid, k.contype) = (d.classid, d.objid, 'c'))
               OR EXISTS (SELECT FROM pg_index i WHERE i.indexrelid = d.objid AND i.indexprs IS NOT NULL))
        OFFSET 0) d,
      idgen._whole_object(d.classid, d.objid) o
  )
  SELECT DISTINCT n.tbl, n.col, format('%s casts %s.%I to a narrower type than bigint. Remove the cast.',
                                       pg_describe_object(d.classid, d.objid, 0), n.tbl, n.col) COLLATE "default"
  FROM definition d, idgen._plain_code(idgen._definition_unless_locked(d.classid, d.objid)) code,
    LATERAL (SELECT array_agg(c) FROM idgen._narrow_casts(idgen._stages(code)) c HAVING count(*) > 0) casts (names),
    idgen._named_columns(code, idgen._relation_of(d.classid, d.objid)) n
  WHERE n.reference = ANY (casts.names);
END
$$;
COMMENT ON FUNCTION idgen._cast_warnings IS 'internal: the views, rules and the like that cast a column to integer';
