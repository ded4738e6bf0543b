-- Reads all functions of the database into one graph. Its nodes are columns and slots: the parameters, variables
-- and results of functions. Its edges are the assignments, comparisons, calls and inserts between them.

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

-- slots maps the names of the function's slots to their labels, and columns other names to lists of labels.
CREATE FUNCTION idgen._labels(reference text, slots jsonb, columns jsonb, home oid) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF slots ? reference THEN
    RETURN NEXT slots ->> reference;
  END IF;
  IF columns ? reference THEN
    RETURN QUERY SELECT jsonb_array_elements_text(columns -> reference);
  ELSIF right(reference, 1) = '$' THEN
    RETURN QUERY
    SELECT idgen._slot_label(p.oid, coalesce('$' || array_position(p.proargmodes, 'o'), 'return')) FROM pg_proc p
    WHERE p.proname = rtrim(split_part(reference, '.', -1), '$')::name COLLATE "C"
      AND p.pronamespace <> 'pg_catalog'::regnamespace
    ORDER BY p.pronamespace <> home FETCH FIRST ROW WITH TIES;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._labels IS 'internal: the slots and columns that a name in a function may refer to';

-- The tables in the schema home whose names end as one of the strings does, as in kind || '_tags'.
CREATE FUNCTION idgen._tables_by_ending(code text, home oid) RETURNS regclass[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT d.objid::regclass
    FROM (SELECT DISTINCT m[1] FROM regexp_matches(code, $re$(?:'|%[si])(_\w+)$re$, 'g') m) e (ending), LATERAL (
      SELECT d.objid FROM pg_depend d  -- indexed by the schema, as pg_class is not
      WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_namespace'::regclass, home, 'pg_class'::regclass)
        AND (SELECT c.relkind IN ('r', 'p') AND right(c.relname, length(e.ending)) = e.ending COLLATE "C"
             FROM pg_class c WHERE c.oid = d.objid) OFFSET 0) d);
END
$$;
COMMENT ON FUNCTION idgen._tables_by_ending IS 'internal: the tables whose names dynamic SQL may put together';

-- A slot in dynamic SQL meets the column that it is compared with or, if either is named like a key, the first of
-- the primary key. With no likely table, it may meet any key if the statement's table is itself a variable.
CREATE FUNCTION idgen._guessed_flows(statement text, results text[], slots jsonb, tables regclass[], any_table boolean)
RETURNS TABLE (source text, target text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key_name CONSTANT text := '(^|[_.])ids?$';
BEGIN
  RETURN QUERY
  SELECT CASE WHEN t IS NULL AND any_table AND is_key THEN 'any' ELSE idgen._column_label(t, coalesce(
      (SELECT d.other::name WHERE idgen._column_number(t, d.other) IS NOT NULL),
      (SELECT a.attname FROM pg_constraint k JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, k.conkey[1])
       WHERE k.conrelid = t AND k.contype = 'p' AND is_key))) END COLLATE "default", slots ->> d.slot
  FROM (SELECT m.target, m.source FROM idgen._moved_names(idgen._stages(statement), results) m WHERE m.source <> m.target
        UNION
        SELECT word, '' FROM regexp_split_to_table(statement, $re$[^\w.]+$re$) word WHERE word ~ key_name) d (slot, other)
  CROSS JOIN coalesce(d.slot ~ key_name OR d.other ~ key_name) is_key LEFT JOIN unnest(tables) t ON true
  WHERE slots ? d.slot;
END
$$;
COMMENT ON FUNCTION idgen._guessed_flows IS 'internal: the columns that the slots in dynamic SQL may meet';

CREATE FUNCTION idgen._statement_flows(statement text, results text[], slots jsonb, columns jsonb, home oid)
RETURNS TABLE (source text, target text, how text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stages text[] := idgen._stages(statement);
BEGIN
  RETURN QUERY
  SELECT label, u.target COLLATE "default", u.how COLLATE "default" FROM (
    SELECT p.reference, idgen._slot_label(p.callee, '$' || p.position),
      CASE WHEN p.is_narrow THEN 'a call of ' || p.callee END
    FROM idgen._passed_names(stages, home) p
    UNION ALL
    SELECT c, NULL, 'a cast' FROM idgen._narrow_casts(stages) c
    UNION ALL
    SELECT i.reference, coalesce(idgen._column_label(i.tbl, i.col), slots ->> i.col::text),
      CASE WHEN idgen._is_loose(i.tbl, i.col) THEN format('column %s.%I', i.tbl, i.col) END
    FROM idgen._inserted_names(statement, home) i WHERE strpos(statement, 'insert') > 0
    UNION ALL
    SELECT m.source, label, NULL
    FROM idgen._moved_names(stages, results) m, idgen._labels(m.target, slots, columns, home) label
    WHERE m.source <> m.target
  ) u (reference, target, how), idgen._labels(u.reference, slots, columns, home) label;
END
$$;
COMMENT ON FUNCTION idgen._statement_flows IS 'internal: the ways that values take in one statement';

CREATE FUNCTION idgen._flows(fn pg_proc) RETURNS SETOF idgen._flow
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL RESTRICTED ROWS 5
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  id regprocedure := fn.oid;
  home oid := fn.pronamespace;
  code text := idgen._plain_code(CASE WHEN fn.prosqlbody IS NULL THEN fn.prosrc
                                   ELSE idgen._definition_unless_locked('pg_proc'::regclass, fn.oid) END);
  is_sql boolean := (SELECT l.lanname = 'sql' FROM pg_language l WHERE l.oid = fn.prolang);
  row_type regclass := (SELECT nullif(t.typrelid, 0) FROM pg_type t WHERE t.oid = fn.prorettype);
  row_tables regclass[] := ARRAY(
    SELECT DISTINCT idgen._relation_of(d.classid, d.objid) FROM pg_depend d
    WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_proc'::regclass, fn.oid, 'pg_trigger'::regclass));
  any_table boolean := code ~ $re$\m(?:from|join|update|into)\s+[\w. "]*(?:%|'\s*(?:\|\||,)|\$\w*\$\s*\|\|)$re$;
  by_ending regclass[];
  slots jsonb;
  results text[];
  s record;
  returned text[];
  columns jsonb;
  filled text;           -- the variable that a statement fills
  fields jsonb := '{}';  -- of records, by the query that last filled each
BEGIN
  SELECT coalesce(jsonb_object_agg(v.name, v.label), '{}'),
    array_agg(v.name ORDER BY v.output) FILTER (WHERE v.output IS NOT NULL)
  INTO slots, results FROM idgen._slots(fn, code) v;
  -- A name such as customer_id speaks for itself.
  RETURN QUERY
  SELECT id, v.label, NULL, v.how, false FROM idgen._slots(fn, code) v WHERE v.how IS NOT NULL
  UNION ALL
  SELECT id, idgen._column_label(k.tbl, k.col), v.label, NULL, false
  FROM jsonb_each_text(slots) v (name, label), idgen._keys_named_like(v.name, home) k;
  IF row_type IS NOT NULL THEN
    SELECT slots || coalesce(jsonb_object_agg('$' || c, idgen._column_label(row_type, c)), '{}'), array_agg('$' || c)
    INTO slots, results FROM unnest(idgen._column_names(row_type)) c;
  END IF;

  FOR s IN SELECT * FROM idgen._statements(code, row_tables) LOOP
    columns := '{}';
    IF s.statement ~ $re$\m(?:from|update|into)\M|\w\.\w$re$ THEN
      SELECT coalesce(jsonb_object_agg(n.reference, n.labels), '{}') INTO columns FROM (
        SELECT c.reference, jsonb_agg(idgen._column_label(c.tbl, c.col)) AS labels
        FROM (SELECT * FROM idgen._qualified_columns(s.statement, s.tables, home)
              UNION ALL SELECT v.col::text, v.* FROM idgen._visible_columns(s.statement, home) v) c
        GROUP BY c.reference) n;
    END IF;
    filled := substring(s.statement FROM $re$\m(?:for|into(?:\s+strict)?)\s+(\w+)$re$);
    IF columns <> '{}' AND strpos(code, filled || '.') > 0 THEN
      fields := fields || (SELECT jsonb_object_agg(filled || '.' || c.key, c.value) FROM jsonb_each(columns) c);
    END IF;
    returned := CASE WHEN is_sql OR s.statement ~ $re$\mreturn\M$re$ THEN coalesce(results, '{}') ELSE '{}' END;
    RETURN QUERY SELECT id, f.*, false FROM idgen._statement_flows(s.statement, returned, slots, fields || columns, home) f;
    IF s.is_dynamic THEN
      by_ending := coalesce(by_ending, idgen._tables_by_ending(code, home));
      RETURN QUERY
      SELECT id, g.*, NULL::text, true
      FROM idgen._guessed_flows(s.statement, returned, slots, s.tables || by_ending, any_table) g WHERE g.source IS NOT NULL;
    END IF;
  END LOOP;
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
    SELECT DISTINCT k.flow FROM (
      -- Something is known of a slot that a column or a caller feeds.
      SELECT f AS flow,
        bool_or(NOT f.is_guess AND NOT f.source ^@ split_part(f.target, ' ', 1)) OVER (PARTITION BY f.target) AS is_known
      FROM fn, idgen._flows(fn.p) f) k
    WHERE NOT ((k.flow).is_guess AND k.is_known));
END
$$;
COMMENT ON FUNCTION idgen._all_flows IS 'internal: the ways that values take in the functions of the database';
