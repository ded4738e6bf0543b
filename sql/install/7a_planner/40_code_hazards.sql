-- Functions, triggers and views that pass a column's values through integer. Each query here reads the
-- whole database once, for all keys together.

CREATE FUNCTION idgen._column_label(tbl regclass, col name) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN tbl::oid::text || ' ' || col::text;
COMMENT ON FUNCTION idgen._column_label IS 'internal: a column as the key of a map';

-- reach maps the label of a column to the labels of the keys whose values reach it.
CREATE FUNCTION idgen._keys_reaching(reach jsonb, tbl regclass, col name) RETURNS SETOF idgen._column
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE ROWS 1
BEGIN ATOMIC
  SELECT split_part(label, ' ', 1)::oid::regclass, substring(label FROM ' (.*)')::name
  FROM jsonb_array_elements_text(reach -> idgen._column_label(tbl, col)) label;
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

-- Parameters, by name and by number, variables and result columns. returned: the names that stand
-- for what the function's queries return.
CREATE FUNCTION idgen._narrow_slots(fn pg_proc, code text, OUT slots jsonb, OUT returned text[])
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  WITH parameter AS (
    SELECT nullif(p.name, '') AS name, p.type_id, p.place, coalesce(p.mode, 'i') AS mode
    FROM unnest(coalesce(fn.proallargtypes, fn.proargtypes::oid[]), fn.proargnames, fn.proargmodes)
      WITH ORDINALITY p (type_id, name, mode, place)
    WHERE p.type_id IS NOT NULL
  ), slot (name, label) AS (
    SELECT unnest(ARRAY[p.name, '$' || p.place]), 'parameter ' || coalesce(p.name, '$' || p.place)
    FROM parameter p WHERE idgen._is_narrow(p.type_id)
    UNION ALL
    SELECT m[1], 'variable ' || m[1] FROM regexp_matches(code,
      $re$(?:;|\mdeclare\M)\s*(?!declare\M)(\w+)\s+(?:constant\s+)?(?:smallint|integer|int[24]?)\M$re$, 'g') m
    UNION ALL
    SELECT 'return', 'its result' WHERE idgen._is_narrow(fn.prorettype)
  )
  SELECT (SELECT coalesce(jsonb_object_agg(s.name, s.label), '{}') FROM slot s WHERE s.name IS NOT NULL),
    (SELECT coalesce(array_agg('$' || p.place ORDER BY p.place), '{return}')
     FROM parameter p WHERE p.mode IN ('o', 'b', 't'))
  INTO slots, returned;
END
$$;
COMMENT ON FUNCTION idgen._narrow_slots IS 'internal: the narrow parameters and variables of a function';

-- A slot that holds a key takes it on to the functions that it is passed to.
CREATE FUNCTION idgen._narrow_uses(fn pg_proc) RETURNS TABLE (tbl regclass, col name, how text)
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL RESTRICTED ROWS 1
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  code text := idgen._plain_code(CASE WHEN fn.prosqlbody IS NULL THEN fn.prosrc
                                   ELSE idgen._definition_unless_locked('pg_proc'::regclass, fn.oid) END);
  narrow record := idgen._narrow_slots(fn, code);
  is_sql boolean := (SELECT l.lanname = 'sql' FROM pg_language l WHERE l.oid = fn.prolang);
  row_tables regclass[] := ARRAY(
    SELECT idgen._relation_of(d.classid, d.objid) FROM pg_depend d
    WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_proc'::regclass, fn.oid, 'pg_trigger'::regclass));
BEGIN
  RETURN QUERY
  WITH statement AS MATERIALIZED (
    SELECT s.text FROM string_to_table(code, ';') s (text)
  ), call AS MATERIALIZED (
    SELECT s.text, c.reference, c.callee FROM statement s, idgen._narrow_calls(s.text) c
  ), inserted AS MATERIALIZED (
    SELECT s.text, i.* FROM statement s, idgen._inserted_names(s.text, fn.pronamespace) i WHERE s.text ~ 'insert'
  ), use (text, reference, slot, how) AS (
    SELECT c.text, c.reference, NULL, format('a call of %s', c.callee) FROM call c WHERE NOT narrow.slots ? c.reference
    UNION
    SELECT s.text, c, NULL, 'a cast' FROM statement s, idgen._narrow_casts(s.text) c
    UNION
    SELECT i.text, i.reference, NULL, format('column %s.%I', i.tbl, i.col) FROM inserted i
    WHERE idgen._is_narrow(i.type_id) AND NOT idgen._has_foreign_key(i.tbl, i.col)
    UNION
    SELECT s.text, p.reference, p.slot, NULL
    FROM statement s,
      idgen._paired_names(s.text, CASE WHEN is_sql OR s.text ~ $re$\mreturn\M$re$ THEN narrow.returned ELSE '{}' END) n,
      LATERAL (VALUES (n.one, n.other), (n.other, n.one)) p (slot, reference)
    WHERE narrow.slots ? p.slot AND p.reference ~ $re$^(\w+\.)*[^\W\d]\w*\Z$re$
      AND NOT (p.slot ^@ '$' AND s.text ~ $re$\mexecute\M$re$)  -- dynamic SQL has a $1 of its own
  ), located (tbl, col, slot, how) AS (
    -- The fields of a loop's record come from a query in another statement.
    SELECT n.tbl, n.col, u.slot, u.how
    FROM use u, substring(code FROM format($re$\mfor\s+%s\s+in\M([^;]*)$re$,
                                           coalesce(substring(u.reference FROM $re$^(\w+)\.$re$), '-'))) loop_query,
      idgen._named_columns(CASE WHEN loop_query IS NULL THEN u.reference
                             ELSE substring(u.reference FROM $re$\w+\Z$re$) END,
                           coalesce(loop_query, u.text), row_tables, fn.pronamespace) n
    UNION
    SELECT i.tbl, i.col, i.reference, NULL FROM inserted i WHERE narrow.slots ? i.reference
    UNION
    -- A name such as customer_id speaks for itself.
    SELECT k.tbl, k.col, s.name, NULL
    FROM jsonb_object_keys(narrow.slots) s (name), idgen._keys_named_like(s.name, fn.pronamespace) k
    UNION
    -- A trigger's dynamic SQL can read any column of the row.
    SELECT t, a.attname, s.name, NULL
    FROM jsonb_object_keys(narrow.slots) s (name), unnest(row_tables) t
    JOIN pg_constraint k ON k.conrelid = t AND k.contype = 'p'
    JOIN pg_attribute a ON a.attrelid = t AND a.attnum = k.conkey[1]
    WHERE code ~ ($re$\mexecute\M[^;]*\minto\M[^;]*\m$re$
                  || substring(s.name FROM $re$^(?:\w*_)?ids?\Z$re$) || $re$\M$re$)
  )
  SELECT DISTINCT l.tbl, l.col, h.how COLLATE "default"
  FROM located l, LATERAL (SELECT coalesce(l.how, narrow.slots ->> l.slot)
                           UNION SELECT format('a call of %s', c.callee) FROM call c WHERE c.reference = l.slot) h (how)
  WHERE h.how <> format('column %s.%I', l.tbl, l.col);
END
$$;
COMMENT ON FUNCTION idgen._narrow_uses IS 'internal: the columns whose values a function takes through integer';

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

CREATE FUNCTION idgen._function_warnings(reach jsonb) RETURNS TABLE (tbl regclass, col name, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  fn pg_proc;
BEGIN
  FOR fn IN
    SELECT p.* FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname IN ('sql', 'plpgsql')
    WHERE p.pronamespace <> ALL ('{pg_catalog,information_schema}'::regnamespace[])
      AND NOT idgen._is_extension_member(p.tableoid, p.oid)
  LOOP
    RETURN QUERY
    SELECT k.tbl, k.col, format('Function %s%s takes %s.%I through integer, in %s. Change that to bigint.',
      fn.oid::regprocedure, ', run by trigger ' || string_agg(DISTINCT quote_ident(t.tgname), ' and ') || ',',
      k.tbl, k.col, string_agg(DISTINCT u.how COLLATE "C", ' and ')) COLLATE "default"
    FROM idgen._narrow_uses(fn) u
    LEFT JOIN LATERAL (SELECT * FROM pg_trigger g WHERE g.tgrelid = u.tbl AND g.tgfoid = fn.oid OFFSET 0) t ON true,
      idgen._keys_reaching(reach, u.tbl, u.col) k
    GROUP BY k.tbl, k.col;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._function_warnings IS 'internal: the functions that take a column through integer';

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
    idgen._narrow_casts(code) reference,
    idgen._named_columns(reference, code, ARRAY[idgen._relation_of(d.classid, d.objid)], 0) n;
END
$$;
COMMENT ON FUNCTION idgen._cast_warnings IS 'internal: the views, rules and the like that cast a column to integer';
