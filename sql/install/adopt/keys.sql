-- Whether the keys that a table holds lie where new IDs will fall.

CREATE FUNCTION idgen._is_indexed(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN NOT EXISTS (
    SELECT FROM idgen._family(tbl) f
    JOIN pg_class t ON t.oid = f.member AND t.relkind <> 'p'
    JOIN pg_attribute a ON a.attrelid = f.member AND a.attname = col
    WHERE NOT EXISTS (
      SELECT FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
      WHERE i.indrelid = f.member AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL
        AND c.relam = (SELECT m.oid FROM pg_am m WHERE m.amname = 'btree')));
END
$$;
COMMENT ON FUNCTION idgen._is_indexed IS
  'internal: whether the greatest value of a column can be found without a scan';

-- An owner who may not read all keys is stood in for by the caller, but only where no code could run.
CREATE FUNCTION idgen._reader_of(tbl regclass, col name) RETURNS regrole
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT CASE WHEN has_column_privilege(c.relowner, tbl, col, 'SELECT') AND has_schema_privilege(c.relowner, c.relnamespace, 'USAGE')
      OR idgen._has_expressions(tbl) THEN c.relowner::regrole ELSE quote_ident(current_user)::regrole END
    FROM pg_class c WHERE c.oid = tbl);
END
$$;
COMMENT ON FUNCTION idgen._reader_of IS 'internal: the role that looks at a table''s keys';

-- row_security = off raises an error where a policy would hide a key.
CREATE FUNCTION idgen._greatest_keys(tbl regclass, col name, OUT past bigint, OUT ahead bigint, OUT beyond bigint)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_indexscan = on SET jit = off SET row_security = off AS $$
DECLARE
  keys bigint[] := idgen._as_role(idgen._reader_of(tbl, col), format(CASE WHEN idgen._is_indexed(tbl, col)
    THEN 'SELECT CASE WHEN max(%2$I) >= %3$s THEN ARRAY[(SELECT max(%2$I) FROM %1$s WHERE %2$I >= %3$s AND %2$I < %4$s), '
      '(SELECT max(%2$I) FROM %1$s WHERE %2$I BETWEEN %4$s AND %5$s), CASE WHEN max(%2$I) > %5$s THEN max(%2$I) END] END FROM %1$s'
    ELSE 'SELECT ARRAY[max(%2$I) FILTER (WHERE %2$I < %4$s), max(%2$I) FILTER (WHERE %2$I BETWEEN %4$s AND %5$s), '
      'max(%2$I) FILTER (WHERE %2$I > %5$s)] FROM %1$s WHERE %2$I >= %3$s' END,
    tbl, col, least(idgen._first_id('-infinity'::timestamptz, true), idgen._lowest_id(clock_timestamp())),
    idgen._lowest_id(clock_timestamp()), idgen._highest_id('infinity'::timestamptz)));
BEGIN
  SELECT keys[1], keys[2], keys[3] INTO past, ahead, beyond;
END
$$;
COMMENT ON FUNCTION idgen._greatest_keys IS
  'internal: the greatest key that reads as a past time, the greatest from the present tick on, and the greatest beyond the layout';

-- Keys that read as past times are taken for IDs if this database was issuing by then, or if its layout
-- was chosen and they come from no sequence.
CREATE FUNCTION idgen._is_misread(tbl regclass, col name, key bigint) RETURNS boolean
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
RETURN NOT EXISTS (SELECT FROM idgen.lease l WHERE l.valid_until IS NULL AND idgen._lowest_id(l.valid_from) <= key)
  AND (idgen._snowflake_default() ~ '[(][)]$' OR coalesce(idgen._column_default(tbl, col) ^@ 'nextval(', false)
       OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col AND a.attidentity <> ''));
COMMENT ON FUNCTION idgen._is_misread IS 'internal: whether a key would be given a time that is not its own';

-- Keys of the present tick are no obstacle: this database may have just issued them, and
-- _wait_for_next_tick() leaves them behind.
CREATE FUNCTION idgen._key_obstacles(tbl regclass, col name, may_scan boolean)
RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  reader pg_roles := (SELECT r FROM pg_roles r WHERE r.oid = idgen._reader_of(tbl, col));
  past bigint;
  greatest_key bigint;
  beyond bigint;
  present bigint;
  fix text;
BEGIN
  IF NOT has_column_privilege(reader.oid, tbl, col, 'SELECT') OR NOT has_schema_privilege(
    reader.oid, (SELECT c.relnamespace FROM pg_class c WHERE c.oid = tbl), 'USAGE')
  THEN
    RETURN NEXT ROW('immovable', format('Role %I may not read the keys of %s.%I.', reader.rolname, tbl, col),
                    NULL)::idgen._obstacle;
  ELSIF row_security_active(tbl) THEN
    RETURN NEXT ROW('immovable',
      format('Row-level security may hide keys of %s.%I. Use a role with BYPASSRLS, or lift FORCE '
             'and restore it in the same transaction.', tbl, col),
      format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY;', tbl))::idgen._obstacle;
  ELSIF may_scan OR idgen._is_indexed(tbl, col) THEN
    SELECT * INTO past, greatest_key, beyond FROM idgen._greatest_keys(tbl, col);
    present := idgen._highest_id(clock_timestamp());
  END IF;

  IF greatest_key > present THEN
    fix := format('UPDATE %1$s SET %2$I = %3$s WHERE %2$I > %4$s AND %2$I <= %5$s;',
                  tbl, col, idgen._snowflake_default(), present, greatest_key);
    IF (SELECT a.attidentity = 'a' FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col)
    THEN
      fix := format(E'%1$s BY DEFAULT;\n%2$s\n%1$s ALWAYS;',
                    format('ALTER TABLE %s ALTER COLUMN %I SET GENERATED', tbl, col), fix);
    END IF;
    RETURN NEXT ROW('immovable',
      format('%s.%I has keys up to %s, and new IDs will rise from %s. If the keys are IDs of another '
             'layout, choose that one with idgen.configure(). Otherwise renumber them.',
             tbl, col, greatest_key, present),
      fix)::idgen._obstacle;
  END IF;
  IF idgen._is_misread(tbl, col, past) THEN
    RETURN NEXT ROW('blocker',
      format('%s.%I has keys up to %s, which would be read as times that they are not. If they are IDs of another '
             'generator, choose its layout with idgen.configure(). Otherwise renumber them.', tbl, col, past),
      NULL)::idgen._obstacle;
  END IF;
  IF beyond IS NOT NULL THEN
    RETURN NEXT ROW('blocker',
      format('%s.%I has keys up to %s, which the layout cannot hold, so new rows would sort below them. '
             'Choose a layout with more bits with idgen.configure(), or renumber them.', tbl, col, beyond),
      NULL)::idgen._obstacle;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._key_obstacles IS 'internal: keys that new IDs would meet, or hidden keys';

-- Counts its sleeps, as the clock may be set back meanwhile. No tick is longer than a second.
CREATE FUNCTION idgen._wait_for_next_tick() RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present bigint := idgen._highest_id(clock_timestamp());
BEGIN
  FOR sleeps IN 1..1000 LOOP
    EXIT WHEN idgen._lowest_id(clock_timestamp()) > present;
    PERFORM pg_sleep(0.001);
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._wait_for_next_tick IS 'internal: returns once the present tick is over';

-- Constraints and partition bounds that would turn new IDs away.

-- Only plain comparisons of the operand with constants are evaluated: a superuser who reads
-- idgen.adoptable must not run other people's code. Anything else counts as not rejecting.
CREATE FUNCTION idgen._rejects(condition text, operand text, id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
  on_parameter text := replace(condition, '(' || operand, '($1');
  accepted boolean;
BEGIN
  IF on_parameter ~ ('^([<>=()0-9 '',[\]]|(?<=[''(,])-|\$1[ )]|AND|OR|NOT|IS|NULL|ANY|ARRAY'
                     '|::(smallint|integer|bigint|numeric))+$') THEN
    -- Without the casts of the operand, which the ID might overflow.
    EXECUTE 'SELECT ' || regexp_replace(on_parameter, '(?<=\(\$1\))::\w+', '', 'g')
    INTO accepted USING id;
  END IF;
  RETURN accepted IS FALSE;
END
$$;
COMMENT ON FUNCTION idgen._rejects IS 'internal: whether a condition is sure to be false for an ID';

CREATE FUNCTION idgen._foreign_key_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  attnum smallint := idgen._column_number(tbl, col);
BEGIN
  RETURN QUERY
  SELECT 'immovable',
    format('%s.%I takes its values from %s, by foreign key %I. Adopt the key of that table.',
           tbl, col, k.confrelid::regclass, k.conname), NULL
  FROM pg_constraint k
  WHERE k.conrelid = tbl AND k.contype = 'f' AND k.conparentid = 0 AND attnum = ANY (k.conkey)
    AND (k.confrelid, k.confkey[array_position(k.conkey, attnum)]) <> (tbl, attnum);
END
$$;
COMMENT ON FUNCTION idgen._foreign_key_obstacles IS 'internal: the foreign keys that fill a column';

CREATE FUNCTION idgen._constraint_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
  new_id bigint := idgen._lowest_id(clock_timestamp());
  target pg_attribute;
BEGIN
  SELECT * INTO target FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col;

  RETURN QUERY
  SELECT 'immovable',
    format('Constraint %I on %s rejects %s as %s.%I.', c.conname, c.holder, new_id, tbl, col),
    format('ALTER %s %s DROP CONSTRAINT %I;', c.kind, c.holder, c.conname)
  FROM (
    SELECT k.conname, 'TABLE' AS kind, tbl::text AS holder
    FROM pg_constraint k
    WHERE k.conrelid = tbl AND k.conkey = ARRAY[target.attnum]
      AND to_jsonb(k) -> 'conenforced' IS DISTINCT FROM 'false'  -- a column from PostgreSQL 18 on
      AND idgen._rejects(pg_get_expr(k.conbin, k.conrelid), quote_ident(col), new_id)
    UNION ALL
    SELECT k.conname, 'DOMAIN', t::text
    FROM idgen._type_and_bases(target.atttypid) t JOIN pg_constraint k ON k.contypid = t
    WHERE idgen._rejects(pg_get_expr(k.conbin, 0), 'VALUE', new_id)
  ) c;

  RETURN QUERY
  SELECT 'immovable',
    format('No partition of %s takes %s as %I. Create one for the new IDs.', tbl, new_id, col), NULL
  FROM idgen._family(tbl) f JOIN pg_class c ON c.oid = f.member
  WHERE f.depth > 0 AND c.relispartition AND c.relkind <> 'p'
    AND idgen._is_owner(tbl)
  -- Reading a partition's bounds can run functions in the partition key.
  HAVING bool_and(idgen._rejects(
    idgen._as_role(idgen._owner(tbl), format('SELECT pg_get_partition_constraintdef(%s)', c.oid)), quote_ident(col), new_id));
END
$$;
COMMENT ON FUNCTION idgen._constraint_obstacles IS
  'internal: the constraints and partition bounds that would reject a new ID';
