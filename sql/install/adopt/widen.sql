-- The columns that must become bigint before a key can hold Snowflake IDs, what prevents it, and the
-- statements that do it.

-- Values flow to descendants and along foreign keys, also through columns that are wide enough.
CREATE FUNCTION idgen._reached_columns(tbl regclass, col name) RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE fed (attrelid, attname) AS (
    SELECT tbl::oid, col COLLATE "C"
    UNION
    SELECT onward.*
    FROM fed JOIN pg_attribute a USING (attrelid, attname), LATERAL (
      SELECT i.inhrelid, a.attname FROM pg_inherits i WHERE i.inhparent = a.attrelid
      UNION ALL
      SELECT source.attrelid, source.attname
      FROM pg_depend d  -- indexed by the referenced column, as pg_constraint is not
      JOIN pg_constraint k ON k.oid = d.objid AND k.confrelid = a.attrelid
      JOIN pg_attribute source ON source.attrelid = k.conrelid
        AND source.attnum = k.conkey[array_position(k.confkey, a.attnum)]
      WHERE d.classid = 'pg_constraint'::regclass AND d.refclassid = 'pg_class'::regclass
        AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
    ) onward
  )
  SELECT fed.attrelid::regclass, fed.attname FROM fed;
END
$$;
COMMENT ON FUNCTION idgen._reached_columns IS 'internal: a key and the columns that its values reach';

CREATE FUNCTION idgen._columns_to_widen(tbl regclass, col name, more idgen._column[] DEFAULT '{}') RETURNS idgen._column[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT ROW(n.tbl, n.col)::idgen._column
    FROM (SELECT DISTINCT declaring, r.col
          FROM (SELECT * FROM (SELECT * FROM idgen._reached_columns($1, $2) UNION SELECT * FROM unnest(more)) c
                WHERE idgen._wide_type(idgen._column_type(c.tbl, c.col)) IS NOT NULL OFFSET 0) r,
            idgen._declaring_tables(r.tbl, r.col) declaring) n (tbl, col)
    ORDER BY n.tbl <> $1, n.tbl::text COLLATE "C", n.col COLLATE "C");
END
$$;
COMMENT ON FUNCTION idgen._columns_to_widen IS
  'internal: the narrow columns that a key reaches, its own first, and those among some more';

-- Null stands for the caller. ALTER TYPE also reads the tables at the other end of each foreign key.
CREATE FUNCTION idgen._alterer_of(tbl regclass) RETURNS regrole
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  RETURN CASE WHEN idgen._has_expressions(tbl) OR EXISTS (
    SELECT FROM idgen._family(tbl) f JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, f.member)
    JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid) AND k.contype = 'f'
    WHERE idgen._has_expressions(k.conrelid) OR idgen._has_expressions(k.confrelid)) THEN idgen._owner(tbl) END;
END
$$;
COMMENT ON FUNCTION idgen._alterer_of IS 'internal: the role that widens a table';

-- One statement for each table, so that none is rewritten twice.
CREATE FUNCTION idgen._alter_statements(columns idgen._column[]) RETURNS TABLE (tbl regclass, statement text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.tbl, format('ALTER TABLE %s %s;', c.tbl,
                       string_agg(format('ALTER COLUMN %I TYPE %s', c.col, idgen._wide_type(idgen._column_type(c.tbl, c.col))),
                                  ', ' ORDER BY c.col))
  FROM unnest(columns) WITH ORDINALITY c
  GROUP BY c.tbl
  ORDER BY min(c.ordinality);
END
$$;
COMMENT ON FUNCTION idgen._alter_statements IS 'internal: the statements that change the columns to bigint';

-- The phases are save, drop, save versions, alter, restore versions, create, refresh and analyze, in that
-- order. All but the last must share a transaction. The rows of a materialized view are saved in an unlogged
-- table, which no publication takes. role is as idgen._run() takes it.
CREATE FUNCTION idgen._widening_steps(columns idgen._column[])
RETURNS TABLE (phase text, tbl regclass, statement text, role regrole)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH dependent AS MATERIALIZED (
    SELECT d.*, d.kind IN ('index', 'statistics object') AS needs_rows FROM idgen._dependents(columns) WITH ORDINALITY d
  ), populated AS MATERIALIZED (
    SELECT d.rel, d.ordinality, format('%s.idgen_saved_%s', c.relnamespace::regnamespace, c.oid) AS saved
    FROM dependent d JOIN pg_class c ON c.oid = d.objid
    WHERE d.kind = 'materialized view' AND c.relispopulated
  ), step (phase, object, place, tbl, statement) AS (
    SELECT 'drop', -d.ordinality, 0::bigint, d.rel, idgen._check_grants_statement(d.rel) FROM dependent d WHERE d.kind ~ 'view'
    UNION ALL
    SELECT 'drop', -d.ordinality, 1, d.rel, CASE d.kind
      WHEN 'default value' THEN (
        SELECT format('ALTER VIEW %s ALTER COLUMN %I DROP DEFAULT;', d.rel, a.attname)
        FROM pg_attrdef v JOIN pg_attribute a ON (a.attrelid, a.attnum) = (v.adrelid, v.adnum) WHERE v.oid = d.objid)
      ELSE idgen._drop_statement(d.classid, d.objid) END
    FROM dependent d
    UNION ALL
    SELECT 'alter', a.ordinality, 0, a.tbl, a.statement FROM idgen._alter_statements(columns) WITH ORDINALITY a
    UNION ALL
    SELECT DISTINCT verb || ' versions', 0, f.member::oid::bigint, f.member,
      format('SELECT idgen._%s_row_versions(%L::regclass);', verb, f.member)
    FROM unnest(columns) c, idgen._family(c.tbl) f, unnest('{save,restore}'::text[]) verb
    WHERE (SELECT r.relkind = 'r' FROM pg_class r WHERE r.oid = f.member)
    UNION ALL
    SELECT 'refresh', 2147483647, r.rel::oid::bigint, NULL, format('SELECT idgen._recompile_functions(%L::regclass);', r.rel)
    FROM (SELECT c.tbl FROM unnest(columns) c UNION SELECT d.rel FROM dependent d WHERE d.kind ~ 'view') r (rel)
    UNION ALL
    SELECT 'create', 0, r.place, NULL, r.statement
    FROM idgen._repair_statements(columns) WITH ORDINALITY r (statement, place)
    UNION ALL
    SELECT CASE WHEN d.needs_rows THEN 'refresh' ELSE 'create' END, d.ordinality, s.place, d.rel, s.statement
    FROM dependent d, unnest(idgen._create_statement(d.classid, d.objid)
      || ARRAY(SELECT idgen._setting_statements(d.classid, d.objid))) WITH ORDINALITY s (statement, place)
    UNION ALL
    SELECT s.phase, p.ordinality, s.place, p.rel, s.statement
    FROM populated p, LATERAL (VALUES
      ('save', 0, format('SELECT idgen._save_row_versions(%L::regclass);', p.rel)),
      ('save', 1, format('CREATE UNLOGGED TABLE %s AS TABLE %s;', p.saved, p.rel)),
      ('refresh', 1, format('SELECT idgen._restore_rows(%L::regclass, %L::regclass);', p.rel, p.saved)),
      ('refresh', 2, format('SELECT idgen._restore_row_versions(%L::regclass);', p.rel)),
      ('refresh', 3, format('DROP TABLE %s;', p.saved)),
      ('analyze', 1, format('ANALYZE %s;', p.rel))) s (phase, place, statement)
    UNION ALL
    SELECT DISTINCT 'analyze', 0, f.member::oid::bigint, f.member, format('ANALYZE %s;', f.member)
    FROM unnest(columns) c, idgen._family(c.tbl) f
    WHERE (SELECT NOT r.relispartition OR f.depth = 0 FROM pg_class r WHERE r.oid = f.member)
  )
  SELECT s.phase, s.tbl, s.statement,
    CASE WHEN s.phase = 'alter' THEN idgen._alterer_of(s.tbl)
      WHEN s.phase IN ('save', 'create', 'refresh') AND s.place = 1 THEN idgen._owner(s.tbl) END
  FROM step s
  ORDER BY array_position('{save,drop,save versions,alter,restore versions,create,refresh,analyze}', s.phase), s.object, s.place;
END
$$;
COMMENT ON FUNCTION idgen._widening_steps IS
  'internal: the statements that widen columns and rebuild what uses them, in running order';

CREATE FUNCTION idgen._width_obstacles(columns idgen._column[]) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  dependents idgen._dependent[];
  narrow record;
BEGIN
  IF columns = '{}' THEN
    RETURN;
  END IF;
  dependents := ARRAY(SELECT d FROM idgen._dependents(columns) d);
  RETURN QUERY SELECT * FROM idgen._dependent_obstacles(columns, dependents);
  RETURN QUERY
  SELECT DISTINCT 'immovable',
    format('Subscription %I receives %s in binary form, and would stop for good at a column of another width. '
           'Switch it to text until both sides are widened.', s.subname, f.member),
    format('ALTER SUBSCRIPTION %I SET (binary = false);', s.subname)
  FROM unnest(columns) c, idgen._family(c.tbl) f JOIN pg_subscription_rel r ON r.srrelid = f.member
  JOIN pg_subscription s ON s.oid = r.srsubid AND s.subbinary
  UNION
  SELECT 'immovable',
    format('Foreign key %I of %s is made anew as its owner, who may not refer to %s.', k.conname, c.tbl, k.confrelid::regclass),
    format('GRANT REFERENCES ON %s TO %s;', k.confrelid::regclass, idgen._owner(c.tbl))
  FROM unnest(columns) c JOIN pg_constraint k ON k.conrelid = c.tbl AND k.contype = 'f' AND k.conparentid = 0, unnest(k.confkey) target
  WHERE idgen._column_number(c.tbl, c.col) = ANY (k.conkey)
    AND CASE WHEN NOT has_column_privilege(idgen._owner(c.tbl), k.confrelid, target, 'REFERENCES')
      THEN idgen._alterer_of(c.tbl) IS NOT NULL END;

  FOR narrow IN
    SELECT c.tbl, a.atttypid::regtype AS type_id, idgen._scalar_type(a.atttypid) AS base,
      format('%s.%I', c.tbl, c.col) AS label,
      -- The bare ALTER would fail on what widen => true rebuilds.
      CASE WHEN dependents = '{}' THEN w.statement END AS fix,
      EXISTS (  -- a column of a partition key is an internal part of its table
        SELECT FROM idgen._family(c.tbl) f
        JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = f.member
          AND d.objsubid = idgen._column_number(f.member, c.col) AND d.refobjid = f.member AND d.deptype = 'i'
      ) AS partitions,
      (SELECT bool_and(idgen._is_owner(f.member)) FROM idgen._family(c.tbl) f) AS is_owner,
      (SELECT min(f.member::text) FROM idgen._family(c.tbl) f
       WHERE NOT pg_has_role(idgen._owner(c.tbl), idgen._owner(f.member), 'USAGE')) AS foreign_child
    FROM unnest(columns) WITH ORDINALITY c
    JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.tbl, c.col)
    JOIN idgen._alter_statements(columns) w ON w.tbl = c.tbl
    ORDER BY c.ordinality
  LOOP
    RETURN NEXT CASE
      WHEN narrow.partitions THEN ROW('immovable',
        format('%s is %s and in a partition key, so it cannot be widened. '
               'Copy the rows to a table in which it is bigint.', narrow.label, narrow.base), NULL)::idgen._obstacle
      WHEN narrow.type_id <> ALL ('{smallint,integer,smallint[],integer[]}'::regtype[]) THEN ROW('immovable',
        format('%s is of domain %s over %s. As bigint it will lose the rules of the domain.',
               narrow.label, narrow.type_id, narrow.base), narrow.fix)::idgen._obstacle
      WHEN NOT narrow.is_owner THEN ROW('immovable',
        format('%s is %s, and only its owner can widen it.', narrow.label, narrow.base), narrow.fix)::idgen._obstacle
      WHEN narrow.foreign_child IS NOT NULL THEN ROW('immovable',
        format('%s is %s, and its owner does not own %s.', narrow.label, narrow.base, narrow.foreign_child),
        format('ALTER TABLE %s OWNER TO %s;', narrow.foreign_child, idgen._owner(narrow.tbl)))::idgen._obstacle
      ELSE ROW('narrow',
        format('%s is %s, narrower than bigint.', narrow.label, narrow.type_id), narrow.fix)::idgen._obstacle
    END;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._width_obstacles IS 'internal: the narrow columns, and what pins them';
