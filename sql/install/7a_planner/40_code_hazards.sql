-- Functions, triggers and views that pass a column's values through integer. Each query here reads the
-- whole database once, for all keys together.
--
-- The functions are read into one graph. Its nodes are columns and slots: the parameters, variables and
-- results of functions. Its edges are the assignments, comparisons, calls and inserts between them. A key's
-- values are followed along the edges, and whatever narrow thing they meet gets a warning.

CREATE FUNCTION idgen._column_label(tbl regclass, col name) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN tbl::oid::text || ' ' || col::text;
COMMENT ON FUNCTION idgen._column_label IS 'internal: a column as the key of a map';

CREATE FUNCTION idgen._labelled_column(label text) RETURNS idgen._column
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ROW(split_part(label, ' ', 1)::oid::regclass, substr(label, strpos(label, ' ') + 1)::name)::idgen._column;
COMMENT ON FUNCTION idgen._labelled_column IS 'internal: the column that has a label';

-- reach maps the label of a column to the labels of the keys whose values reach it.
CREATE FUNCTION idgen._keys_reaching(reach jsonb, tbl regclass, col name) RETURNS SETOF idgen._column
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE ROWS 1
BEGIN ATOMIC
  SELECT k.* FROM jsonb_array_elements_text(reach -> idgen._column_label($2, $3)) label, idgen._labelled_column(label) k;
END;
COMMENT ON FUNCTION idgen._keys_reaching IS 'internal: the keys whose values a column holds';

CREATE FUNCTION idgen._snake_case(name text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN lower(regexp_replace(regexp_replace(name COLLATE "C", '([a-z0-9])([A-Z])', $re$\1_\2$re$, 'g'),
                            ':+|[. ]', '_', 'g'));
COMMENT ON FUNCTION idgen._snake_case IS 'internal: orderLineId as order_line_id';

-- For billing_address, those of billing_address and of address.
CREATE FUNCTION idgen._table_names(noun text) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  WHILE noun <> '' LOOP
    RETURN QUERY SELECT DISTINCT unnest(ARRAY[noun, noun || 's', noun || 'es', regexp_replace(noun, 'y$', 'ies'),
                                              regexp_replace(noun, 'person$', 'people')]);
    noun := substring(noun FROM '_(.*)');
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._table_names IS 'internal: the names that a table of such things may have, best first';

CREATE FUNCTION idgen._keys_named_like(slot text, home oid) RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass, a.attname
  FROM idgen._table_names(substring(idgen._snake_case(slot) FROM '^_*(.*)_ids?$')) WITH ORDINALITY n (name, rank)
  JOIN pg_class c ON c.relname = n.name::name COLLATE "C"
  JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
  JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.conkey[1]
  ORDER BY c.relnamespace <> home, n.rank FETCH FIRST ROW WITH TIES;
END
$$;
COMMENT ON FUNCTION idgen._keys_named_like IS 'internal: the primary key that a name such as customer_id suggests';

-- source and target are the labels of columns or slots. The source "any" is any key. how says in what way
-- an ID from the source breaks the function, if it does. A guess counts only if nothing else is known.
CREATE TYPE idgen._flow AS (fn regprocedure, source text, target text, how text, is_guess boolean);
COMMENT ON TYPE idgen._flow IS 'internal: a way that values take in a function';

CREATE FUNCTION idgen._slot_label(fn oid, slot text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN 'f' || fn::text || ' ' || slot;
COMMENT ON FUNCTION idgen._slot_label IS 'internal: a parameter, variable or result as the key of a map';

-- A parameter has a row for its name and one for its number. how is set for a narrow slot, unless another
-- form of the function takes a bigint there. output is the position among the result columns.
CREATE FUNCTION idgen._slots(fn pg_proc, code text) RETURNS TABLE (name text, label text, how text, output bigint)
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH parameter AS MATERIALIZED (
    SELECT nullif(p.name, '') AS name, p.place, p.mode IN ('o', 'b', 't') AS is_output,
      idgen._is_narrow(coalesce(idgen._integer_type(p.type_id), p.type_id)) AND NOT EXISTS (
        SELECT FROM idgen._callees(NULL, fn.proname, fn.pronargs, p.place::integer, NULL, fn.pronamespace) c
        WHERE NOT c.is_narrow AND c.callee <> fn.oid AND p.place <= fn.pronargs) AS is_narrow
    FROM unnest(coalesce(fn.proallargtypes, fn.proargtypes::oid[]), fn.proargnames, fn.proargmodes)
      WITH ORDINALITY p (type_id, name, mode, place)
    WHERE p.type_id IS NOT NULL
  ), variable AS (
    SELECT m[2] AS name, CASE WHEN m[1] IN ('(', ',') THEN 'column ' ELSE 'variable ' END AS kind,
      m[3] ~ '^(smallint|integer|int[24]?)$' AS is_narrow
    FROM regexp_matches(code, $re$([;(,]|\mdeclare\M)\s*(?!declare\M)(\w+)\s+(?:constant\s+(?!\w+\s*:?=\s*\d+\s*;))?$re$
                              || $re$(smallint|integer|bigint|int[248]?|[\w.]+%type)\M$re$, 'g') m
  )
  SELECT n, idgen._slot_label(fn.oid, '$' || p.place),
    CASE WHEN p.is_narrow THEN 'parameter ' || coalesce(p.name, '$' || p.place) END COLLATE "default",
    CASE WHEN p.is_output AND n ^@ '$' THEN p.place END
  FROM parameter p, unnest(ARRAY[p.name COLLATE "default", '$' || p.place]) n WHERE n IS NOT NULL
  UNION ALL
  SELECT v.name, idgen._slot_label(fn.oid, v.name), CASE WHEN v.is_narrow THEN v.kind || v.name END, NULL
  FROM variable v WHERE NOT EXISTS (SELECT FROM parameter p WHERE p.name = v.name COLLATE "C")
  UNION ALL
  SELECT 'return', idgen._slot_label(fn.oid, 'return'), CASE WHEN idgen._is_narrow(fn.prorettype) THEN 'its result' END, 1
  WHERE NOT EXISTS (SELECT FROM parameter p WHERE p.is_output);
END
$$;
COMMENT ON FUNCTION idgen._slots IS 'internal: the parameters, integer variables and result of a function';

-- slots maps the names of the function's slots to their labels.
CREATE FUNCTION idgen._labels(reference text, statement text, row_tables regclass[], fn pg_proc, code text, slots jsonb)
RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF slots ? reference THEN
    RETURN NEXT slots ->> reference;
  END IF;
  IF right(reference, 1) = '$' THEN
    RETURN QUERY
    SELECT idgen._slot_label(p.oid, coalesce('$' || array_position(p.proargmodes, 'o'), 'return')) FROM pg_proc p
    WHERE p.proname = rtrim(split_part(reference, '.', -1), '$')::name COLLATE "C"
      AND p.pronamespace <> 'pg_catalog'::regnamespace
    ORDER BY p.pronamespace <> fn.pronamespace FETCH FIRST ROW WITH TIES;
  ELSIF left(reference, 1) NOT BETWEEN '$' AND '9' COLLATE "C" THEN
    RETURN QUERY
    SELECT idgen._column_label(n.tbl, n.col)
    FROM idgen._named_columns(reference, statement, CASE WHEN reference ~ '[.]' THEN row_tables ELSE '{}' END,
                              fn.pronamespace) n;
    IF NOT FOUND AND split_part(reference, '.', 1) NOT IN (reference, 'new', 'old') THEN
      -- The fields of a record come from a query in another statement.
      RETURN QUERY
      SELECT idgen._column_label(n.tbl, n.col)
      FROM string_to_table(code, ';') query,
        regexp_matches(query, $re$\m(?:for|into(?:\s+strict)?)\s+(\w+)$re$, 'g') m,
        idgen._named_columns(split_part(reference, '.', 2), query, '{}', fn.pronamespace) n
      WHERE m[1] = split_part(reference, '.', 1);
    END IF;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._labels IS 'internal: the slots and columns that a name in a function may refer to';

-- Dynamic SQL may use the row of a trigger, or a table in the schema home whose name ends as one of the
-- function's strings does, as in kind || '_tags'. The column is the one of that name or, for a key, the first
-- of the primary key.
CREATE FUNCTION idgen._guessed_labels(code text, row_tables regclass[], home oid, col text, is_key boolean)
RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT idgen._column_label(t.id, coalesce(
    (SELECT col::name WHERE idgen._column_number(t.id, col) IS NOT NULL),
    (SELECT a.attname FROM pg_constraint k JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, k.conkey[1])
     WHERE k.conrelid = t.id AND k.contype = 'p' AND is_key)))
  FROM (SELECT unnest(row_tables)
        UNION
        SELECT d.objid FROM regexp_matches(code, $re$(?:'|%[si])(_\w+)$re$, 'g') m, LATERAL (
          SELECT d.objid FROM pg_depend d  -- indexed by the schema, as pg_class is not
          WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_namespace'::regclass, home, 'pg_class'::regclass)
            AND (SELECT c.relkind IN ('r', 'p') AND right(c.relname, length(m[1])) = m[1] COLLATE "C"
                 FROM pg_class c WHERE c.oid = d.objid) OFFSET 0) d) t (id);
  IF NOT FOUND AND is_key THEN
    RETURN NEXT 'any';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._guessed_labels IS 'internal: the columns that dynamic SQL may mean';

CREATE FUNCTION idgen._flows(fn pg_proc) RETURNS SETOF idgen._flow
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL RESTRICTED ROWS 5
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  key_name CONSTANT text := '(^|[_.])ids?$';
  code text := idgen._plain_code(CASE WHEN fn.prosqlbody IS NULL THEN fn.prosrc
                                   ELSE idgen._definition_unless_locked('pg_proc'::regclass, fn.oid) END);
  is_sql boolean := (SELECT l.lanname = 'sql' FROM pg_language l WHERE l.oid = fn.prolang);
  row_type regclass := (SELECT nullif(t.typrelid, 0) FROM pg_type t WHERE t.oid = fn.prorettype);
  row_tables regclass[] := ARRAY(
    SELECT DISTINCT idgen._relation_of(d.classid, d.objid) FROM pg_depend d
    WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_proc'::regclass, fn.oid, 'pg_trigger'::regclass));
  slots jsonb;
  results text[];
BEGIN
  SELECT jsonb_object_agg(s.name, s.label), array_agg(s.name ORDER BY s.output) FILTER (WHERE s.output IS NOT NULL)
  INTO slots, results FROM idgen._slots(fn, code) s;
  IF row_type IS NOT NULL THEN
    SELECT slots || jsonb_object_agg('$' || c, idgen._column_label(row_type, c)), array_agg('$' || c)
    INTO slots, results FROM unnest(idgen._column_names(row_type)) c;
  END IF;

  RETURN QUERY
  WITH statement AS MATERIALIZED (
    SELECT s.*, idgen._stages(s.statement) AS stages FROM idgen._statements(code, row_tables) s
  ), moved AS MATERIALIZED (
    SELECT s.statement, s.is_dynamic, s.tables, m.*
    FROM statement s,
      idgen._moved_names(s.stages, CASE WHEN is_sql OR s.statement ~ $re$\mreturn\M$re$ THEN results ELSE '{}' END) m
    WHERE m.source <> m.target
  ), use (statement, tables, reference, target, how) AS MATERIALIZED (
    SELECT s.statement, s.tables, p.reference, idgen._slot_label(p.callee, '$' || p.position),
      CASE WHEN p.is_narrow THEN 'a call of ' || p.callee END
    FROM statement s, idgen._passed_names(s.stages, fn.pronamespace) p
    UNION ALL
    SELECT s.statement, s.tables, c, NULL, 'a cast' FROM statement s, idgen._narrow_casts(s.stages) c
    UNION ALL
    SELECT s.statement, s.tables, i.reference, coalesce(idgen._column_label(i.tbl, i.col), slots ->> i.col::text),
      CASE WHEN idgen._is_loose(i.tbl, i.col) THEN format('column %s.%I', i.tbl, i.col) END
    FROM statement s, idgen._inserted_names(s.statement, fn.pronamespace) i WHERE strpos(s.statement, 'insert') > 0
    UNION ALL
    SELECT m.statement, m.tables, m.source, label, NULL
    FROM moved m, idgen._labels(m.target, m.statement, m.tables, fn, code, slots) label
  ), flow (source, target, how, is_guess) AS (
    SELECT source, u.target, u.how, false
    FROM use u, idgen._labels(u.reference, u.statement, u.tables, fn, code, slots) source
    UNION ALL
    SELECT s.label, NULL, s.how, false FROM idgen._slots(fn, code) s WHERE s.how IS NOT NULL
    UNION ALL
    -- A name such as customer_id speaks for itself.
    SELECT idgen._column_label(k.tbl, k.col), s.label, NULL, false
    FROM jsonb_each_text(slots) s (name, label), idgen._keys_named_like(s.name, fn.pronamespace) k WHERE s.label ^@ 'f'
    UNION ALL
    SELECT source, slots ->> d.slot, NULL, true
    FROM (SELECT m.target, m.tables, m.source FROM moved m WHERE m.is_dynamic AND slots ? m.target
          UNION
          SELECT word, s.tables, '' FROM statement s, regexp_split_to_table(s.statement, $re$[^\w.]+$re$) word
          WHERE s.is_dynamic AND word ~ key_name AND slots ? word) d (slot, tables, other),
      idgen._guessed_labels(code, d.tables, fn.pronamespace, d.other, d.slot ~ key_name OR d.other ~ key_name) source
  )
  SELECT DISTINCT fn.oid::regprocedure, f.source COLLATE "default", f.target COLLATE "default",
    f.how COLLATE "default", f.is_guess
  FROM flow f WHERE f.source IS NOT NULL;
END
$$;
COMMENT ON FUNCTION idgen._flows IS 'internal: the ways that values take in a function';

CREATE FUNCTION idgen._all_flows() RETURNS idgen._flow[]
LANGUAGE plpgsql VOLATILE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN ARRAY(
    WITH fn AS MATERIALIZED (
      SELECT p FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname IN ('sql', 'plpgsql')
      WHERE p.pronamespace <> ALL ('{pg_catalog,information_schema}'::regnamespace[])
        AND NOT idgen._is_extension_member(p.tableoid, p.oid)
    )
    SELECT k.flow FROM (
      -- Something is known of a slot that a column or a caller feeds.
      SELECT f AS flow,
        bool_or(NOT f.is_guess AND NOT f.source ^@ split_part(f.target, ' ', 1)) OVER (PARTITION BY f.target) AS is_known
      FROM fn, idgen._flows(fn.p) f) k
    WHERE NOT ((k.flow).is_guess AND k.is_known));
END
$$;
COMMENT ON FUNCTION idgen._all_flows IS 'internal: the ways that values take in the functions of the database';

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
    idgen._narrow_casts(idgen._stages(code)) reference,
    idgen._named_columns(reference, code, ARRAY[idgen._relation_of(d.classid, d.objid)], 0) n;
END
$$;
COMMENT ON FUNCTION idgen._cast_warnings IS 'internal: the views, rules and the like that cast a column to integer';
