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

-- What will probably break once a key holds IDs, though no catalog ties it to the key. Nothing here
-- reads a table or keeps a lock.

CREATE FUNCTION idgen._is_loose(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (
      SELECT FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
      WHERE c.oid = tbl AND c.relkind IN ('r', 'p', 'f', 'c') AND c.relpersistence <> 't'
        AND c.relnamespace <> ALL ('{pg_catalog,information_schema}'::regnamespace[])
        AND a.attname = col COLLATE "C" AND a.attidentity = ''
        AND idgen._is_narrow(coalesce(nullif(t.typbasetype, 0), t.oid))
        AND NOT idgen._is_extension_member('pg_type'::regclass, c.reltype))
    AND NOT idgen._is_extension_member('pg_class'::regclass, tbl)
    AND coalesce(idgen._column_default(tbl, col), '') !~ 'nextval[(]' AND NOT idgen._has_foreign_key(tbl, col);
END
$$;
COMMENT ON FUNCTION idgen._is_loose IS 'internal: whether a column is narrow, and neither a foreign key nor generated';

-- noun is what the name says that the column points at. A plain id that is not the table's own key is
-- named after the table, as in orders_history.
CREATE FUNCTION idgen._loose_columns(names jsonb) RETURNS TABLE (tbl regclass, col name, home oid, noun text)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH named AS MATERIALIZED (
    SELECT a.attrelid, a.attnum, a.attname, regexp_replace(idgen._snake_case(a.attname), '_?ids?$', '') AS noun
    FROM pg_attribute a
    WHERE (a.attname ~* 'ids?$' OR names ?| ARRAY[a.attname::text, '.' || a.attname])
      AND a.attinhcount = 0 AND a.attnum > 0
      AND a.atttypid IN (SELECT t.oid FROM pg_type t WHERE idgen._is_narrow(coalesce(nullif(t.typbasetype, 0), t.oid)))
  )
  SELECT n.attrelid::regclass, n.attname, c.relnamespace,
    coalesce(nullif(n.noun, ''), substring(idgen._snake_case(c.relname) FROM '(.*)_'), '') COLLATE "default"
  FROM named n, LATERAL (SELECT * FROM pg_class c WHERE c.oid = n.attrelid OFFSET 0) c
  WHERE n.attname <> c.relname AND idgen._is_loose(n.attrelid, n.attname)
    AND (n.noun <> '' OR c.relkind <> 'c' AND NOT EXISTS (
      SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p' AND k.conkey = ARRAY[n.attnum]));
END
$$;
COMMENT ON FUNCTION idgen._loose_columns IS
  'internal: the narrow columns named x_id, or as a table, that nothing ties to a key';

CREATE FUNCTION idgen._has_foreign_key(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM idgen._family(tbl) f JOIN pg_constraint k ON k.conrelid = f.member
                 WHERE k.contype = 'f' AND idgen._column_number(f.member, col) = ANY (k.conkey));
END
$$;
COMMENT ON FUNCTION idgen._has_foreign_key IS 'internal: whether a column is part of a foreign key';

-- The things that the x_type beside an x_id is known to name: the labels of its enum, or else the
-- values that ANALYZE has seen. No row if there is no such column, and null if nothing is known.
-- If the x_id suggests no table itself, a table_name next to it counts too, and so does any y_type next to an id.
CREATE FUNCTION idgen._type_column(tbl regclass, key name, noun text, suggests boolean)
RETURNS TABLE (col name, nouns text[])
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT a.attname, (
    SELECT array_agg(DISTINCT idgen._snake_case(v.value)) FROM (
      SELECT e.enumlabel::text FROM pg_enum e WHERE e.enumtypid = a.atttypid
      UNION ALL
      SELECT unnest(s.most_common_vals::text::text[] || s.histogram_bounds::text::text[]) COLLATE "C"
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, a.attname)
      WHERE c.oid = tbl) v (value))
  FROM pg_attribute a, idgen._snake_case(a.attname) word
  WHERE a.attrelid = tbl AND NOT a.attisdropped AND (
    word IN (noun || '_type', noun || '_table', noun || '_table_name') OR (noun, word) = ('object', 'content_type_id')
    OR NOT suggests AND idgen._snake_case(key) ~ '(^|_)ids?$'
      AND (abs(a.attnum - idgen._column_number(tbl, key)) = 1 OR noun IN ('row', 'record'))
      AND (word ~ '^(table|tbl)_?(name)?$' OR key = 'id' AND word ~ '_type$'))
  ORDER BY a.attnum LIMIT 1;
END
$$;
COMMENT ON FUNCTION idgen._type_column IS 'internal: the column that says which table an x_id points into';

-- The tables that a noun suggests, nearest first: by their name, also with the prefix of the table that
-- asks (Django's shop_order from shop_log), or by the name of their key. names maps each of these to
-- the tables of each schema.
CREATE FUNCTION idgen._suggested_tables(noun text, asking regclass, home oid, names jsonb) RETURNS oid[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  prefix text := (SELECT substring(idgen._snake_case(c.relname) FROM '^[^_]*_') FROM pg_class c WHERE c.oid = asking);
  by_schema jsonb := (
    SELECT names -> f.form
    FROM idgen._table_names(noun) WITH ORDINALITY n (name, rank),
      unnest(ARRAY[n.name, prefix || n.name, prefix || replace(n.name, '_', '')]) WITH ORDINALITY f (form, rank)
    WHERE names ? f.form ORDER BY NOT names -> f.form ? home::text, n.rank, f.rank LIMIT 1);
BEGIN
  RETURN ARRAY(SELECT jsonb_path_query(coalesce(by_schema -> home::text, jsonb_path_query_array(by_schema, '$.*[*]')),
                                       '$[*]')::bigint::oid);
END
$$;
COMMENT ON FUNCTION idgen._suggested_tables IS 'internal: the tables that a name such as customer may mean';

-- It also has the names of foreign key columns, after a dot.
CREATE FUNCTION idgen._table_directory(keys idgen._column[]) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN (
    WITH named (name, home, id) AS (
      SELECT idgen._snake_case(c.relname), c.relnamespace, c.oid FROM pg_class c
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
      UNION
      SELECT substring(idgen._snake_case(k.col) FROM '^(.+)_id$'),
        (SELECT c.relnamespace FROM pg_class c WHERE c.oid = k.tbl), k.tbl
      FROM unnest(keys) k
      UNION
      -- Most columns of this name are foreign keys, all to one table.
      SELECT '.' || a.attname, c.relnamespace, min(k.confrelid)
      FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND a.attname <> 'id'
      LEFT JOIN LATERAL (SELECT k.confrelid FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'f'
                         AND k.conkey = ARRAY[a.attnum] ORDER BY k.conparentid LIMIT 1) k ON true
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
        AND a.atttypid = ANY ('{smallint,integer,bigint}'::regtype[])
      GROUP BY a.attname, c.relnamespace HAVING count(DISTINCT k.confrelid) = 1 AND 2 * count(k.confrelid) > count(*)
    ), by_schema AS (
      SELECT n.name, n.home, jsonb_agg(n.id::bigint) AS tables FROM named n
      WHERE n.name IS NOT NULL AND n.home IS NOT NULL GROUP BY n.name, n.home
    ), by_name AS (
      SELECT s.name, jsonb_object_agg(s.home, s.tables) AS schemas FROM by_schema s GROUP BY s.name
    )
    SELECT jsonb_object_agg(n.name, n.schemas) FROM by_name n);
END
$$;
COMMENT ON FUNCTION idgen._table_directory IS 'internal: the tables by the names that may stand for them';

CREATE FUNCTION idgen._copy_warning(tbl regclass, col name, original regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('%s.%I is %s and looks like a copy of the key of %s, but has no foreign key. If it is one, widen it.',
    tbl, col, (SELECT a.atttypid::regtype FROM pg_attribute a WHERE (a.attrelid, a.attname) = (tbl, col)), original);
END
$$;
COMMENT ON FUNCTION idgen._copy_warning IS 'internal: the warning about a copy of a key';

-- An x_id beside an x_type that is not known to name only certain tables may point at any in its schema,
-- and at any that its schema points at. That is not said of a column that functions fill: they show more.
CREATE FUNCTION idgen._copy_warnings(keys idgen._column[], flows idgen._flow[])
RETURNS TABLE (subject text, warning text)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  names jsonb := idgen._table_directory(keys);
  fed jsonb := (SELECT coalesce(jsonb_object_agg(f.target, true), '{}') FROM unnest(flows) f
                WHERE f.target IS NOT NULL AND f.source <> 'any');
  filled jsonb := (SELECT coalesce(jsonb_object_agg(f.target, true), '{}') FROM unnest(flows) f
                   WHERE f.target IS NOT NULL AND f.how IS NOT NULL AND (NOT f.source ^@ 'f' OR fed ? f.source));
BEGIN
  RETURN QUERY
  WITH loose AS MATERIALIZED (
    SELECT l.*, t.col AS type_col, coalesce(
      (SELECT array_agg(DISTINCT id) FROM unnest(t.nouns) named
       LEFT JOIN unnest(idgen._suggested_tables(named, l.tbl, l.home, names)) id ON true
       HAVING bool_and(id IS NOT NULL)), own) AS tables
    FROM idgen._loose_columns(names) l
    CROSS JOIN coalesce(translate(names #>> ARRAY['.' || l.col, l.home::text], '[]', '{}')::oid[],
                        idgen._suggested_tables(l.noun, l.tbl, l.home, names)) own
    LEFT JOIN idgen._type_column(l.tbl, l.col, l.noun, own <> '{}') t ON true
  ), polymorphic (home, warning) AS (
    SELECT l.home, format('%s may hold the keys of any table. If so, widen it.', string_agg(
      format('%s.%I (%s, beside %I)', l.tbl, l.col, a.type_id, l.type_col), ' or ' ORDER BY l.tbl::text, l.col))
    FROM loose l, LATERAL (SELECT a.atttypid::regtype FROM pg_attribute a
                           WHERE (a.attrelid, a.attname) = (l.tbl, l.col) OFFSET 0) a (type_id)
    WHERE l.tables = '{}' AND l.type_col IS NOT NULL AND NOT filled ? idgen._column_label(l.tbl, l.col) GROUP BY l.home
  ), neighbour (home, subjects) AS MATERIALIZED (
    SELECT n.home, array_agg(DISTINCT 'table ' || n.id)
    FROM (SELECT l.home, unnest(l.tables) FROM loose l
          UNION ALL SELECT k.connamespace, k.confrelid FROM pg_constraint k WHERE k.contype = 'f') n (home, id)
    GROUP BY n.home
  )
  -- A column that is named as its own table, as vote.vote is, holds a value. So do its namesakes.
  SELECT 'table ' || id, idgen._copy_warning(l.tbl, l.col, id) COLLATE "default" FROM loose l, unnest(l.tables) id
  WHERE l.col ~* 'ids?$' OR NOT idgen._is_loose(id, l.col)
  UNION ALL
  SELECT unnest(n.subjects || ('schema ' || p.home)), p.warning FROM polymorphic p LEFT JOIN neighbour n USING (home);
END
$$;
COMMENT ON FUNCTION idgen._copy_warnings IS 'internal: the narrow columns that look like copies of the keys';

CREATE FUNCTION idgen._bound_takes(partition regclass, id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT id BETWEEN replace(b.ends[1], 'MINVALUE', '-inf')::numeric
                        AND replace(b.ends[2], 'MAXVALUE', 'inf')::numeric
          FROM pg_class c, regexp_match(translate(pg_get_expr(c.relpartbound, 0), '''', ''),
            $re$^FOR VALUES FROM \((-?\d+|MINVALUE)[,)].* TO \((-?\d+|MAXVALUE)[,)]$re$) b (ends)
          WHERE c.oid = partition);
END
$$;
COMMENT ON FUNCTION idgen._bound_takes IS 'internal: whether a range partition begins below an ID and ends above';

-- A key's own table with no partition at all for new IDs is an obstacle instead.
CREATE FUNCTION idgen._partition_warnings() RETURNS TABLE (tbl regclass, col name, warning text)
LANGUAGE plpgsql VOLATILE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH keyed AS MATERIALIZED (
    SELECT p.partrelid::regclass AS parent, nullif(p.partdefid, 0)::regclass AS catch_all, a.attname,
      idgen._lowest_id(clock_timestamp()) AS id
    FROM pg_partitioned_table p JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
    WHERE p.partstrat <> 'h' AND idgen._integer_type(a.atttypid) IS NOT NULL
  )
  SELECT k.parent, k.attname,
    CASE WHEN k.catch_all IS NULL THEN format('No partition of %s will take new IDs as %I.', k.parent, k.attname)
      ELSE format('The default partition %s will take all new rows of %s.', k.catch_all, k.parent) END
    || ' Create a partition that begins at snowflake_min(now()) first.' COLLATE "default"
  FROM keyed k
  WHERE (k.catch_all IS NOT NULL OR idgen._has_foreign_key(k.parent, k.attname))
    AND NOT EXISTS (SELECT FROM pg_inherits i WHERE i.inhparent = k.parent AND idgen._bound_takes(i.inhrelid, k.id))
    AND NOT EXISTS (  -- new rows never come to a part of an old range
      SELECT FROM pg_inherits i JOIN keyed above ON above.parent = i.inhparent AND above.attname = k.attname
      WHERE i.inhrelid = k.parent AND NOT idgen._bound_takes(k.parent, k.id));
END
$$;
COMMENT ON FUNCTION idgen._partition_warnings IS 'internal: the partitioned tables with no range for new IDs';

-- Maps keep this linear: the planner cannot estimate these functions, and might join them by loops.
CREATE FUNCTION idgen._warnings(keys idgen._column[]) RETURNS jsonb
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  reach jsonb;
  reached idgen._column[];
  flows idgen._flow[];
  by_subject jsonb;
BEGIN
  IF keys = '{}' THEN
    RETURN '{}';
  END IF;
  SELECT jsonb_object_agg(idgen._column_label(c.tbl, c.col), c.keys), array_agg(ROW(c.tbl, c.col)::idgen._column)
  INTO reach, reached
  FROM (SELECT r.tbl, r.col, jsonb_agg(idgen._column_label(k.tbl, k.col)) AS keys
        FROM unnest(keys) k, idgen._reached_columns(k.tbl, k.col) r GROUP BY r.tbl, r.col) c;
  flows := idgen._all_flows();
  SELECT jsonb_object_agg(s.subject, s.list) INTO by_subject FROM (
    SELECT w.subject, jsonb_agg(w.warning) AS list
    FROM (SELECT * FROM idgen._flow_warnings(flows, reach)
          UNION ALL
          SELECT * FROM idgen._copy_warnings(keys, flows)
          UNION ALL
          SELECT idgen._column_label(k.tbl, k.col), c.warning
          FROM (SELECT * FROM idgen._cast_warnings(reached) UNION ALL SELECT * FROM idgen._partition_warnings()) c,
            idgen._keys_reaching(reach, c.tbl, c.col) k) w
    GROUP BY w.subject) s;
  RETURN (
    SELECT coalesce(jsonb_object_agg(by_key.label, by_key.list), '{}') FROM (
      SELECT label, jsonb_agg(DISTINCT warning COLLATE "C") AS list
      FROM unnest(keys) k, idgen._column_label(k.tbl, k.col) label,
        -- A counter beside the primary key is not what other tables point at.
        unnest(label || CASE WHEN k.col ~* 'id$' OR NOT EXISTS (
            SELECT FROM pg_constraint p WHERE p.conrelid = k.tbl AND p.contype = 'p'
              AND idgen._column_number(k.tbl, k.col) <> ALL (p.conkey))
          THEN ARRAY['any', 'table ' || k.tbl::oid, (SELECT 'schema ' || c.relnamespace FROM pg_class c WHERE c.oid = k.tbl)]
        END) subject,
        jsonb_array_elements_text(by_subject -> subject) warning
      GROUP BY label) by_key);
END
$$;
COMMENT ON FUNCTION idgen._warnings IS 'internal: the warnings of each of the keys that has any';

CREATE FUNCTION idgen._warnings_of(warnings jsonb, tbl regclass, col name) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ARRAY(SELECT jsonb_array_elements_text(warnings -> idgen._column_label(tbl, col)));
COMMENT ON FUNCTION idgen._warnings_of IS 'internal: the warnings of one key';
