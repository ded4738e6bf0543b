-- Columns that hold a key without a foreign key to say so. Only their names tell. Widening one that did
-- not need it is harmless, and missing one breaks the next insert, so a doubt counts as a reference.

CREATE FUNCTION idgen._snake_case(name text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN lower(regexp_replace(name COLLATE "C", '([a-z0-9])([A-Z])', $re$\1_\2$re$, 'g'));
COMMENT ON FUNCTION idgen._snake_case IS 'internal: customerId as customer_id';

CREATE FUNCTION idgen._endings(name text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE ROWS 2
BEGIN ATOMIC
  SELECT array_to_string(words[n:], '_') FROM string_to_array(name, '_') words, generate_subscripts(words, 1) n;
END;
COMMENT ON FUNCTION idgen._endings IS 'internal: billing_customer and customer';

-- A row for each key that a column's name points at, or one row with no key. is_polymorphic: it stands
-- beside a column that says which table is meant. Columns that are wide enough come only with a key.
CREATE FUNCTION idgen._references(keys idgen._column[])
RETURNS TABLE (tbl regclass, col name, home oid, key_tbl regclass, key_col name, is_polymorphic boolean)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off
SET enable_nestloop = off SET enable_seqscan = on SET plan_cache_mode = force_custom_plan AS $$
BEGIN
  RETURN QUERY
  WITH attribute AS MATERIALIZED (
    SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attidentity, a.atthasdef, c.relnamespace,
      idgen._snake_case(a.attname) COLLATE "C" AS word, idgen._snake_case(c.relname) COLLATE "C" AS table_word
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND a.attinhcount = 0 AND NOT a.attisdropped
    WHERE c.relkind IN ('r', 'p') AND c.oid >= 16384 AND NOT pg_is_other_temp_schema(c.relnamespace)
      AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))
  ), key AS MATERIALIZED (
    SELECT a.* FROM unnest(keys) k JOIN attribute a ON (a.attrelid, a.attname) = (k.tbl, k.col)
  ), constrained AS MATERIALIZED (
    SELECT k.conrelid, c.attnum, k.contype, cardinality(k.conkey) = 1 AS is_alone, k.confrelid, c.target
    FROM pg_constraint k, unnest(k.conkey, k.confkey) c (attnum, target) WHERE k.contype IN ('f', 'p')
  ), number_type AS MATERIALIZED (
    SELECT t.id, idgen._scalar_type(t.id) AS scalar FROM (SELECT DISTINCT a.atttypid FROM attribute a) t (id)
  ), loose AS MATERIALIZED (
    SELECT a.*, t.scalar <> 'bigint'::regtype AS is_short, t.scalar IN ('smallint'::regtype, 'integer'::regtype) AS is_narrow,
      regexp_replace(a.word, '_?ids?$', '') AS noun,
      a.word ~ '(_ids?|_by|_fk|_ref|ed_(from|to)|_of|^parent)$' AS has_suffix,
      a.word ~ 'ids?$' AND a.word !~ '(paid|valid|void|grid|(^|_)(aid|bid|kid|mid|acid|fluid|solid|liquid))s?$' AS ends_in_id
    FROM attribute a JOIN number_type t ON t.id = a.atttypid
    WHERE (t.scalar = ANY ('{smallint,integer,bigint,real,double precision}'::regtype[])
           OR t.scalar = 'numeric'::regtype AND (a.atttypmod - 4) >> 16 BETWEEN 1 AND 18)
      AND NOT EXISTS (SELECT FROM key k WHERE (k.attrelid, k.attnum) = (a.attrelid, a.attnum))
      AND NOT EXISTS (SELECT FROM constrained c WHERE (c.conrelid, c.attnum) = (a.attrelid, a.attnum)
                        AND (c.contype = 'f' OR c.is_alone AND a.word = 'id'))
      AND a.attidentity = '' AND (NOT a.atthasdef OR idgen._column_default(a.attrelid, a.attname) !~ 'next(val|_snowflake)[(]' IS NOT FALSE)
  ), key_name (key_tbl, key_col, home, name, is_whole) AS MATERIALIZED (
    -- The table's name, which may be plural or have a prefix; the key's own name; its foreign keys' names.
    SELECT k.attrelid, k.attname, k.relnamespace, singular, ending = k.table_word
    FROM key k, idgen._endings(k.table_word) ending, unnest(ARRAY[
      ending, regexp_replace(ending, 's$', ''), regexp_replace(ending, 'es$', ''), regexp_replace(ending, 'ies$', 'y'),
      regexp_replace(ending, 'people$', 'person')]) singular
    UNION
    SELECT k.attrelid, k.attname, k.relnamespace, regexp_replace(k.word, '_?ids?$', ''), true FROM key k
    UNION
    SELECT k.attrelid, k.attname, a.relnamespace, regexp_replace(a.word, '_?ids?$', ''), true
    FROM key k JOIN constrained c ON (c.confrelid, c.target) = (k.attrelid, k.attnum)
    JOIN attribute a ON (a.attrelid, a.attnum) = (c.conrelid, c.attnum)
  ), column_name (attrelid, attnum, home, name, is_whole) AS MATERIALIZED (
    SELECT l.attrelid, l.attnum, l.relnamespace, ending, ending = l.noun
    FROM loose l, idgen._endings(l.noun) ending
    -- A column that is named as its own table, as vote.vote is, holds a value.
    WHERE l.has_suffix OR l.ends_in_id OR l.is_narrow AND ending = l.noun AND l.word <> l.table_word
    UNION ALL  -- customers_history.id, old_customers.id
    SELECT l.attrelid, l.attnum, l.relnamespace, part, true
    FROM loose l, unnest(ARRAY(SELECT idgen._endings(l.table_word)) || regexp_replace(l.table_word, '_[^_]*$', '')) part
    WHERE l.word = 'id'
  ), near AS MATERIALIZED (
    SELECT DISTINCT c.attrelid, c.attnum, k.key_tbl, k.key_col
    FROM column_name c JOIN key_name k ON (k.home, k.name) = (c.home, c.name) AND k.name <> ''
    JOIN loose l ON (l.attrelid, l.attnum) = (c.attrelid, c.attnum)
    WHERE k.is_whole OR c.is_whole AND l.word <> l.noun
  ), named AS (
    TABLE near
    UNION
    SELECT c.attrelid, c.attnum, k.key_tbl, k.key_col
    FROM (SELECT * FROM column_name c WHERE NOT EXISTS (SELECT FROM near n WHERE (n.attrelid, n.attnum) = (c.attrelid, c.attnum))
          OFFSET 0) c JOIN key_name k ON k.name = c.name AND k.name <> '' AND k.is_whole
  ), discriminator AS MATERIALIZED (
    SELECT DISTINCT a.attrelid, noun
    FROM attribute a,  -- the empty noun is that of a plain id
      unnest(ARRAY['', CASE a.word WHEN 'content_type_id' THEN 'object' ELSE regexp_replace(a.word, '_(type|class)$', '') END]) noun
    WHERE a.word ~ '_(type|class)$|^(table_name|content_type_id)$'
  )
  SELECT l.attrelid::regclass, l.attname, l.relnamespace, n.key_tbl::regclass, n.key_col,
    l.ends_in_id AND (d.noun IS NOT NULL OR audit.noun IS NOT NULL AND n.key_tbl IS NULL)
  FROM loose l LEFT JOIN named n ON (n.attrelid, n.attnum) = (l.attrelid, l.attnum)
  LEFT JOIN discriminator d ON (d.attrelid, d.noun) = (l.attrelid, l.noun)
  LEFT JOIN discriminator audit ON (audit.attrelid, audit.noun) = (l.attrelid, 'table_name')
  WHERE n.key_tbl IS NOT NULL OR l.is_short AND l.word ~ '_ids?$'
    OR l.is_narrow AND (l.has_suffix OR l.ends_in_id) AND (l.word <> 'id' OR d.noun IS NOT NULL);
END
$$;
COMMENT ON FUNCTION idgen._references IS 'internal: the columns that look like references, and have no foreign key';

-- A name is column, table.column or schema.table.column, as it is stored or as SQL would read it.
CREATE FUNCTION idgen._columns_named(names text[]) RETURNS idgen._column[]
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  name text;
  parts text[];
  found_columns idgen._column[];
  result idgen._column[] := '{}';
BEGIN
  FOREACH name IN ARRAY coalesce(names, '{}') LOOP
    FOR attempt IN 1..2 LOOP
      parts := CASE attempt WHEN 1 THEN string_to_array(btrim(name), '.') ELSE parse_ident(name, strict => false) END;
      found_columns := ARRAY(
        SELECT ROW(c.oid, a.attname)::idgen._column
        FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid AND c.relkind IN ('r', 'p')
        JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE a.attname = parts[cardinality(parts)] COLLATE "C" AND a.attnum > 0
          AND (ARRAY[n.nspname, c.relname, a.attname]::text[])[4 - cardinality(parts):] = parts COLLATE "C");
      EXIT WHEN found_columns <> '{}';
    END LOOP;
    IF found_columns = '{}' THEN
      RAISE undefined_column USING MESSAGE = format('column %L in leave does not exist', name),
        HINT = 'Give each column as an element of its own, as in ''{orders.tax_id,billing.fees.grid}''.';
    END IF;
    result := result || found_columns;
  END LOOP;
  RETURN result;
END
$$;
COMMENT ON FUNCTION idgen._columns_named IS 'internal: the columns that the argument leave names';

-- A column that will hold a key's IDs. how says why: key (the key itself, or by foreign keys), name, type
-- (it stands beside an x_type), or guess (it may point anywhere, and is counted with a key near it).
CREATE TYPE idgen._link AS (key_tbl regclass, key_col name, tbl regclass, col name, how text);
COMMENT ON TYPE idgen._link IS 'internal: a column that holds the values of a key';

-- Guesses are taken from the keys' own tables, and from these schemas. Unless the caller widens, a column
-- whose name points at some other key is no concern of these.
CREATE FUNCTION idgen._links(keys idgen._column[], schemas oid[], leave idgen._column[], widen boolean)
RETURNS SETOF idgen._link
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
  RETURN QUERY
  WITH key AS MATERIALIZED (
    SELECT k.*, c.relnamespace AS home FROM unnest(keys) WITH ORDINALITY k JOIN pg_class c ON c.oid = k.tbl
  ), known AS MATERIALIZED (
    SELECT c.tbl, c.col FROM idgen._adoption_candidates() c UNION SELECT * FROM unnest(keys)
  ), reference AS MATERIALIZED (
    SELECT * FROM idgen._references(ARRAY(SELECT ROW(k.tbl, k.col)::idgen._column FROM known k)) r
    WHERE (r.tbl, r.col) NOT IN (SELECT * FROM unnest(leave))
  ), sure (key_tbl, key_col, tbl, col, how) AS MATERIALIZED (
    SELECT k.tbl, k.col, r.tbl, r.col, 'name' FROM reference r JOIN key k ON (k.tbl, k.col) = (r.key_tbl, r.key_col)
    UNION
    SELECT k.tbl, k.col, r.tbl, r.col, 'type' FROM reference r, key k
    WHERE r.is_polymorphic
      AND (r.home = k.home OR r.home NOT IN (SELECT c.relnamespace FROM known JOIN pg_class c ON c.oid = known.tbl))
  ), guess (key_tbl, key_col, tbl, col, how) AS (
    SELECT DISTINCT coalesce(own.tbl, near.tbl, (keys[1]).tbl), coalesce(own.col, near.col, (keys[1]).col), r.tbl, r.col, 'guess'
    FROM reference r LEFT JOIN key own ON own.tbl = r.tbl
    LEFT JOIN (SELECT DISTINCT ON (k.home) * FROM key k ORDER BY k.home, k.ordinality) near ON near.home = r.home
    WHERE (own.tbl IS NOT NULL OR r.home = ANY (schemas)) AND keys <> '{}' AND (widen OR r.key_tbl IS NULL)
      AND NOT EXISTS (SELECT FROM sure s WHERE (s.tbl, s.col) = (r.tbl, r.col))
      AND idgen._scalar_type(idgen._column_type(r.tbl, r.col)) <> 'bigint'::regtype
  ), origin AS MATERIALIZED (
    SELECT k.tbl AS key_tbl, k.col AS key_col, k.tbl, k.col, 'key' AS how FROM key k UNION ALL TABLE sure UNION ALL TABLE guess
  )
  SELECT o.key_tbl, o.key_col, reached.tbl, reached.col, o.how
  FROM origin o JOIN (SELECT d.tbl, d.col, r.tbl, r.col FROM (SELECT DISTINCT o.tbl, o.col FROM origin o) d,
                        idgen._reached_columns(d.tbl, d.col) r OFFSET 0) reached (from_tbl, from_col, tbl, col)
    ON (reached.from_tbl, reached.from_col) = (o.tbl, o.col);
END
$$;
COMMENT ON FUNCTION idgen._links IS 'internal: all columns that will hold the IDs of some keys';

-- For idgen.adopt(), which cannot tell whether these point at its key.
CREATE FUNCTION idgen._name_other_references(known idgen._column[]) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  names text := (
    SELECT string_agg(format('%s.%I', r.tbl, r.col), ', ' ORDER BY r.tbl::text, r.col)
    FROM idgen._references(ARRAY(SELECT ROW(c.tbl, c.col)::idgen._column FROM idgen._adoption_candidates() c)) r
    WHERE r.key_tbl IS NULL AND (r.tbl, r.col) NOT IN (SELECT * FROM unnest(known)));
BEGIN
  IF names IS NOT NULL THEN
    RAISE WARNING 'these columns look like references, and stay as they are: %', names
      USING HINT = 'Widen any that holds this key. idgen.adopt_all() would widen them all.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._name_other_references IS 'internal: names the narrow columns that may point at any key';
