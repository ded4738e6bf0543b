-- What ALTER TYPE forgets or leaves stale, and how that is put right.

CREATE FUNCTION idgen._save_row_versions(tbl regclass) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_save_row_versions' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._save_row_versions IS 'internal: notes which snapshots see which rows, before a rewrite';

CREATE FUNCTION idgen._restore_row_versions(tbl regclass) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_restore_row_versions' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._restore_row_versions IS 'internal: has each snapshot see the same rows as before the rewrite';

CREATE FUNCTION idgen._touch_function(routine oid, altered regclass) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_touch_function' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._touch_function IS 'internal: writes the definition of a function again, unchanged';

-- Each session keeps the types with which it first ran a PL/pgSQL function, until the definition is written
-- again. That also renews the plans that take a field from a function's result, whatever its language.
CREATE FUNCTION idgen._recompile_functions(rel regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  root text := (SELECT lower(c.relname) FROM pg_class c WHERE c.oid = rel);
  names text[];
  row_types oid[];
BEGIN
  SELECT array_agg(lower(c.relname)) FILTER (WHERE c.oid = rel OR strpos(lower(c.relname), root) = 0),
    array_agg(t.oid) || array_agg(t.typarray) INTO names, row_types
  FROM idgen._family(rel) f JOIN pg_class c ON c.oid = f.member JOIN pg_type t ON t.oid = c.reltype;

  PERFORM idgen._touch_function(p.oid, rel) FROM pg_proc p, LATERAL (SELECT coalesce(p.proallargtypes, p.proargtypes) || p.prorettype) s (types)
  WHERE p.oid >= 16384 AND (s.types && row_types OR p.prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
    AND (p.oid IN (SELECT t.tgfoid FROM idgen._family(rel) f JOIN pg_trigger t ON t.tgrelid = f.member)
         OR p.oid NOT IN (SELECT objid FROM pg_depend WHERE (refclassid, deptype) = ('pg_extension'::regclass, 'e'))
         AND (EXISTS (SELECT FROM unnest(names) name WHERE strpos(lower(p.prosrc), name) > 0)
              OR p.prosrc ~* '[[:<:]](record|cursor)[[:>:]]'
              OR EXISTS (SELECT FROM pg_type t WHERE t.oid = ANY (coalesce(p.proallargtypes, p.proargtypes)) AND t.typtype IN ('c', 'p')))))
  ORDER BY p.oid;
END
$$;
COMMENT ON FUNCTION idgen._recompile_functions IS
  'internal: has all sessions compile anew the functions that may use the rows of a relation';

-- A partition's index is made anew from its parent's, under a name of PostgreSQL's choice. That may be
-- the old name of another such index, whose own turn is still to come.
CREATE FUNCTION idgen._name_partition_index(partition regclass, parent_index regclass, index_name name)
RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present pg_class := (
    SELECT c FROM pg_index i JOIN pg_inherits h ON h.inhrelid = i.indexrelid JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid = partition AND h.inhparent = parent_index);
  holder regclass := (SELECT c.oid FROM pg_class c WHERE c.relname = index_name COLLATE "C"
                        AND c.relnamespace = present.relnamespace AND c.relispartition);
BEGIN
  IF holder <> present.oid THEN
    EXECUTE format('ALTER INDEX %s RENAME TO idgen_replaced_%s', holder, holder::oid);
  END IF;
  IF present.relname <> index_name COLLATE "C" THEN
    EXECUTE format('ALTER INDEX %s RENAME TO %I', present.oid::regclass, index_name);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._name_partition_index IS 'internal: gives the index of a partition its old name';

CREATE FUNCTION idgen._name_partition_key(partition regclass, parent_key name, key_name name) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present name := (SELECT k.conname FROM pg_constraint k JOIN pg_constraint p ON p.oid = k.conparentid
                   WHERE k.conrelid = partition AND p.conrelid <> partition AND p.conname = parent_key COLLATE "C");
  holder oid := (SELECT k.oid FROM pg_constraint k WHERE k.conrelid = partition AND k.conname = key_name COLLATE "C");
BEGIN
  IF present <> key_name COLLATE "C" THEN
    IF holder IS NOT NULL THEN
      EXECUTE format('ALTER TABLE %s RENAME CONSTRAINT %I TO idgen_replaced_%s', partition, key_name, holder);
    END IF;
    EXECUTE format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', partition, present, key_name);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._name_partition_key IS 'internal: gives the foreign key of a partition its old name';

-- From PostgreSQL 18 on. No statement can rename an inherited constraint.
CREATE FUNCTION idgen._name_not_null(partition regclass, col name, constraint_name name) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_name_not_null' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._name_not_null IS 'internal: gives the NOT NULL of a partition its old name';

CREATE FUNCTION idgen._top_constraint(id oid, OUT conrelid oid, OUT conname name)
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  WITH RECURSIVE chain AS (
    SELECT conrelid, conname, conparentid FROM pg_constraint WHERE oid = id
    UNION ALL
    SELECT k.conrelid, k.conname, k.conparentid FROM chain JOIN pg_constraint k ON k.oid = chain.conparentid)
  SELECT conrelid, conname FROM chain WHERE conparentid = 0
$$;
COMMENT ON FUNCTION idgen._top_constraint IS 'internal: the constraint of which a partition''s is a copy, or else itself';

-- The trigger's name holds its OID, which is not known beforehand.
CREATE FUNCTION idgen._set_key_trigger(tbl regclass, key_table regclass, key_name name, routine regproc, action text) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen._run(format('ALTER TABLE ONLY %s %s TRIGGER %I', tbl, action, t.tgname))
  FROM pg_trigger t, idgen._top_constraint(t.tgconstraint) top
  WHERE (t.tgrelid, t.tgfoid, top.conrelid, top.conname) = (tbl, routine, key_table, key_name COLLATE "C");
END
$$;
COMMENT ON FUNCTION idgen._set_key_trigger IS 'internal: disables or enables a trigger that enforces a constraint';

-- ALTER TYPE itself makes the indexes, constraints and statistics of a column anew, and the foreign
-- keys that point at it. It forgets some of their settings, and on partitions even their names.
CREATE FUNCTION idgen._repair_statements(columns idgen._column[]) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH on_column AS MATERIALIZED (
    SELECT d.classid, d.objid
    FROM unnest(columns) c, idgen._family(c.tbl) f, idgen._column_number(f.member, c.col) attnum, pg_depend d
    WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, f.member, attnum)
      AND (d.classid = ANY ('{pg_constraint,pg_statistic_ext}'::regclass[])
           OR d.classid = 'pg_class'::regclass AND EXISTS (SELECT FROM pg_index i WHERE i.indexrelid = d.objid))
  ), remade AS MATERIALIZED (
    SELECT o.*, tbl, (SELECT count(*) FROM pg_partition_ancestors(tbl)) AS depth
    FROM (TABLE on_column
          UNION
          SELECT 'pg_class'::regclass, k.conindid
          FROM on_column o JOIN pg_constraint k ON (k.tableoid, k.oid) = (o.classid, o.objid)
          WHERE k.contype IN ('p', 'u', 'x')) o, idgen._relation_of(o.classid, o.objid) tbl
    WHERE idgen._is_owner(tbl)
  ), step (stage, depth, statement) AS (
    SELECT s.stage, r.depth, s.statement
    FROM remade r JOIN pg_class i ON (i.tableoid, i.oid) = (r.classid, r.objid)
    JOIN pg_inherits h ON h.inhrelid = i.oid
    JOIN pg_class root ON root.oid = pg_partition_root(i.oid),
      LATERAL (VALUES
        (1, format('SELECT idgen._name_partition_index(%L::regclass, %L::regclass, %L::name);',
                   r.tbl, h.inhparent::regclass, i.relname)),
        (2, CASE i.relkind WHEN 'i' THEN
          'ALTER INDEX ' || i.oid::regclass || ' SET (' || idgen._option_list(i.reloptions) || ');' END),
        (2, (SELECT 'ALTER INDEX ' || i.oid::regclass || ' RESET ('
               || string_agg(quote_ident(o.option_name), ', ') || ');'
             FROM pg_options_to_table(root.reloptions) o
             WHERE i.relkind = 'i'
               AND o.option_name NOT IN (SELECT option_name FROM pg_options_to_table(i.reloptions)))),
        (2, (SELECT format('ALTER INDEX %s SET TABLESPACE %I;', i.oid::regclass, t.spcname)
             FROM pg_database b JOIN pg_tablespace t ON t.oid = coalesce(nullif(i.reltablespace, 0), b.dattablespace)
             WHERE b.datname = current_database() AND i.reltablespace <> root.reltablespace))
      ) s (stage, statement)
    UNION
    SELECT 1, r.depth, format('SELECT idgen._name_partition_key(%L::regclass, %L::name, %L::name);',
                              r.tbl, p.conname, k.conname)
    FROM remade r JOIN pg_constraint k ON (k.tableoid, k.oid) = (r.classid, r.objid) AND k.contype = 'f'
    JOIN pg_constraint p ON p.oid = k.conparentid AND p.conrelid <> k.conrelid
    UNION
    SELECT 2, 0, format('SELECT idgen._set_key_trigger(%L::regclass, %L::regclass, %L::name, %L::regproc, %L::text);',
                        t.tgrelid::regclass, top.conrelid::regclass, top.conname,
                        t.tgfoid::regproc, CASE t.tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END)
    FROM on_column o JOIN pg_constraint k ON (k.tableoid, k.oid) = (o.classid, o.objid)
    JOIN pg_trigger t ON t.tgconstraint = k.oid AND t.tgenabled <> 'O', idgen._top_constraint(k.oid) top
    UNION
    SELECT 1, r.depth, format('SELECT idgen._name_not_null(%L::regclass, %L::name, %L::name);', r.tbl, a.attname, k.conname)
    FROM remade r JOIN pg_constraint k ON (k.tableoid, k.oid) = (r.classid, r.objid) AND k.contype = 'n' AND k.coninhcount > 0
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, k.conkey[1])
    WHERE NOT EXISTS (SELECT FROM pg_inherits h JOIN pg_constraint p ON p.conrelid = h.inhparent WHERE h.inhrelid = r.tbl AND p.conname = k.conname)
    UNION
    SELECT 2, 0, idgen._setting_statements(r.classid, r.objid) FROM remade r
  )
  SELECT s.statement FROM step s WHERE s.statement IS NOT NULL ORDER BY s.stage, s.depth, s.statement COLLATE "C";
END
$$;
COMMENT ON FUNCTION idgen._repair_statements IS
  'internal: the statements that restore what ALTER TYPE forgets';
