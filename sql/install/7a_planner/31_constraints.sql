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
  SELECT 'blocker',
    format('%s.%I takes its values from %s, by foreign key %I. Adopt the key of that table.',
           tbl, col, k.confrelid::regclass, k.conname), NULL
  FROM pg_constraint k
  WHERE k.conrelid = tbl AND k.contype = 'f' AND k.conparentid = 0 AND attnum = ANY (k.conkey)
    AND (k.confrelid, k.confkey[array_position(k.conkey, attnum)]) <> (tbl, attnum);
END
$$;
COMMENT ON FUNCTION idgen._foreign_key_obstacles IS 'internal: the foreign keys that fill a column';

CREATE FUNCTION idgen._constraint_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
  new_id bigint := idgen._lowest_id(clock_timestamp());
  target pg_attribute;
BEGIN
  SELECT * INTO target FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col;

  RETURN QUERY
  SELECT 'blocker',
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
  SELECT 'blocker',
    format('No partition of %s takes %s as %I. Create one for the new IDs.', tbl, new_id, col), NULL
  FROM idgen._family(tbl) f JOIN pg_class c ON c.oid = f.member
  WHERE f.depth > 0 AND c.relispartition AND c.relkind <> 'p'
  HAVING bool_and(idgen._rejects(pg_get_partition_constraintdef(c.oid), quote_ident(col), new_id));
END
$$;
COMMENT ON FUNCTION idgen._constraint_obstacles IS
  'internal: the constraints and partition bounds that would reject a new ID';
