-- Reads SQL and PL/pgSQL text for the places where a value passes through a narrow integer type. The
-- catalogs do not record these. Patterns stand in for a parser, so the answer is a good guess.

CREATE FUNCTION idgen._is_narrow(type_id regtype) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN type_id = ANY ('{smallint,integer,smallint[],integer[]}'::regtype[]);
COMMENT ON FUNCTION idgen._is_narrow IS 'internal: whether a type is too narrow for an ID or a list of IDs';

-- Strings keep their words, as they may be dynamic SQL, but lose what would upset the nesting.
CREATE FUNCTION idgen._plain_code(source text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT string_agg(CASE
      WHEN m.token[1] ~ '^(--|/[*])' THEN ' '
      WHEN m.token[1] ^@ '"' THEN btrim(m.token[1], '"')
      WHEN m.token[1] ^@ '''' THEN translate(lower(m.token[1] COLLATE "C"), '()[],;', '      ')
      ELSE lower(m.token[1] COLLATE "C") END, '' ORDER BY m.position)
    FROM regexp_matches(source, $re$--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/|'[^']*'|"[^"]*"|[^-/'"]+|.$re$, 'g')
      WITH ORDINALITY m (token, position));
END
$$;
COMMENT ON FUNCTION idgen._plain_code IS 'internal: code without comments, and with names as stored';

-- The function that a call resolves to, if no form of it takes a bigint as that argument.
CREATE FUNCTION idgen._narrow_callee(schema_name text, function_name text, arguments integer,
                                     place integer, parameter text) RETURNS regprocedure
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT min(p.oid) FILTER (WHERE idgen._is_narrow(t.oid))
    FROM pg_proc p JOIN pg_type t ON t.oid = p.proargtypes[
      CASE WHEN parameter IS NULL THEN place ELSE array_position(p.proargnames, parameter) END - 1]
    WHERE p.proname = function_name::name COLLATE "C"
      AND (schema_name IS NULL OR p.pronamespace = to_regnamespace(quote_ident(schema_name)))
      AND arguments BETWEEN p.pronargs - p.pronargdefaults
                        AND greatest(p.pronargs, cardinality(p.proallargtypes))
    HAVING NOT bool_or(t.typtype = 'p' OR coalesce(nullif(t.typbasetype, 0), t.oid)
                       = ANY ('{bigint,bigint[],numeric,real,double precision}'::regtype[])));
END
$$;
COMMENT ON FUNCTION idgen._narrow_callee IS 'internal: a called function that has no form for bigint';

-- Works from the innermost parentheses outwards. A call that hands on its first argument, such as
-- coalesce(), is replaced by that argument, and any other by a constant.
CREATE FUNCTION idgen._narrow_calls(code text) RETURNS TABLE (reference text, callee regprocedure)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  innermost CONSTANT text := $re$(?:(?:(\w+)\.)?(\w+) ?)?\(([^()]*)\)$re$;
  hands_on CONSTANT text := $re$\m(?:coalesce|nullif|greatest|least|min|max|abs|array|array_agg) ?\($re$;
  argument CONSTANT text :=
    $re$^\s*(?:(\w+)\s*(?:=>|:=)\s*)?((?:\w+\.)?[^\W\d]\w*)\s*(?:[-+*/%]\s*\d+\s*)?\Z$re$;
  reduced text := regexp_replace(translate(code, '[]', '()'), hands_on, '(', 'g');
BEGIN
  WHILE reduced ~ $re$\([^()]*\)$re$ LOOP
    RETURN QUERY
    SELECT a.parts[2], c.id
    FROM regexp_matches(reduced, innermost, 'g') m (call),
      string_to_array(m.call[3], ',') l (list),
      unnest(l.list) WITH ORDINALITY i (item, place),
      regexp_matches(i.item, argument) a (parts),
      idgen._narrow_callee(m.call[1], m.call[2], cardinality(l.list), i.place::integer, a.parts[1]) c (id)
    WHERE m.call[2] IS NOT NULL AND c.id IS NOT NULL;
    -- Brackets mark this round's calls, so that no outer call is reduced before it has been read.
    reduced := regexp_replace(reduced, $re$\(([^()]*)\)$re$, $re$[\1]$re$, 'g');
    reduced := regexp_replace(reduced, $re$[\w.]+ ?\[[^]]*\]$re$, '0', 'g');
    reduced := regexp_replace(reduced, $re$\[([^],]*)[^]]*\]$re$, $re$\1$re$, 'g');
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._narrow_calls IS 'internal: the names that code passes to narrow parameters';

CREATE FUNCTION idgen._narrow_casts(code text) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT coalesce(m[1], m[2], m[3]) FROM regexp_matches(code,
    $re$(?:(?:(?<!\w)|\mmin|\mmax)\(([\w.]+)\)\s*::|(?<![\w.])([\w.]+)\s*::|\mcast\s*\(\s*([\w.]+)\s+as\s)$re$
    || $re$\s*(?:smallint|integer|int[24]?)\M$re$, 'g') m;
END
$$;
COMMENT ON FUNCTION idgen._narrow_casts IS 'internal: the names that code casts to a narrow type';

-- The pairs of names between which one statement compares or moves a value. results: the names of the
-- function's result columns, where this statement may produce them.
CREATE FUNCTION idgen._paired_names(statement text, results text[]) RETURNS TABLE (one text, other text)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  flat text := regexp_replace(
    regexp_replace(statement, $re$(?:\s+constant)?\s+(?:smallint|integer|int[24]?)[][\s]*(?::?=|default\M)$re$, ' :='),
    $re$\m(?:any|array|array_agg|array_append|coalesce|max|min|unnest)\s*[[(]|\mdistinct\M$re$, ' ', 'g');
  outputs text := coalesce(substring(flat FROM $re$\mreturning\M(.*)$re$),
                           substring(flat FROM $re$\mselect\M(.*)$re$),
                           substring(flat FROM $re$\mreturn(?: next)?\M(.*)$re$));
  names CONSTANT text := $re$(\w+(?:\s*,\s*\w+)*)$re$;
  targets text[] := coalesce(string_to_array(coalesce(
    substring(flat FROM $re$(?<!insert )\minto\s+(?:strict\s+)?$re$ || names),
    substring(flat FROM $re$\mfor\s+$re$ || names || $re$\s+in\M$re$)), ','), results);
BEGIN
  outputs := regexp_replace(regexp_replace(outputs, $re$^\s*into\s+(?:strict\s+)?$re$ || names, ''),
                            $re$\m(?:from|into)\M.*$re$, '');
  RETURN QUERY
  SELECT m[1], m[2] FROM regexp_matches(flat,
    $re$([\w.$]+)[\s)]*(?::?=|<>|!=|\min\M)(?:[\s'|(]|\mselect\M)*([\w.$]+)$re$, 'g') m
  UNION
  SELECT substring(p.target FROM $re$[\w$]+$re$),
    substring(p.output FROM $re$^\s*([\w.]+)[\s)]*(?:\mas\s+\w+\s*)?\Z$re$)
  FROM unnest(targets, string_to_array(outputs, ',')) p (target, output);
END
$$;
COMMENT ON FUNCTION idgen._paired_names IS 'internal: the names that a statement compares or assigns';

-- The search_path of the code is not known, so an unqualified name is looked for in home, then anywhere.
CREATE FUNCTION idgen._tables_named(schema_name text, table_name text, home oid) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass FROM pg_class c
  WHERE c.relname = table_name::name COLLATE "C"
    AND (schema_name IS NULL OR c.relnamespace = to_regnamespace(quote_ident(schema_name)))
  ORDER BY c.relnamespace <> home FETCH FIRST ROW WITH TIES;
END
$$;
COMMENT ON FUNCTION idgen._tables_named IS 'internal: the relations that a name in code may refer to';

-- row_tables: what NEW and OLD stand for.
CREATE FUNCTION idgen._named_columns(reference text, code text, row_tables regclass[], home oid)
RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  qualifier text := substring(reference FROM $re$(\w+)\.\w+\Z$re$);
  col name := substring(reference FROM $re$\w+\Z$re$);
  tables regclass[] := row_tables;
BEGIN
  IF qualifier IN ('new', 'old') IS NOT TRUE THEN
    tables := ARRAY(
      SELECT DISTINCT idgen._tables_named(m[1], m[2], home)
      FROM regexp_matches(code, CASE WHEN qualifier IS NULL
        THEN $re$(?:\m(?:from|join|update|into|only|using)\M|,)[\s(]*(?:(\w+)\.)?(?!only\M)(\w+)$re$
        ELSE format($re$(?:(\w+)\.)?\m(\w+(?=\s+(?:as\s+)?%1$s\M(?!\.))|%1$s\M(?!\.))$re$, qualifier) END, 'g') m
    ) || CASE WHEN qualifier IS NULL AND code !~ $re$\mfrom\M$re$ THEN row_tables END;
  END IF;
  RETURN QUERY
  SELECT t, col FROM unnest(tables) t WHERE idgen._column_number(t, col) IS NOT NULL;
END
$$;
COMMENT ON FUNCTION idgen._named_columns IS 'internal: the columns that a name in code may refer to';

CREATE FUNCTION idgen._inserted_names(statement text, home oid)
RETURNS TABLE (reference text, tbl regclass, col name, type_id regtype)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parts text[] := regexp_match(statement,
    $re$\minsert\s+into\s+(?:(\w+)\.)?(\w+)\s*(?:\(([^)]*)\))?[\s(]*(?:values\s*\(|select\M(?:\s+distinct\M)?)(.*)$re$);
  call CONSTANT text := $re$\w*\([^()]*\)$re$;
  list text := parts[4];
BEGIN
  WHILE list ~ call LOOP
    list := regexp_replace(list, call, '0', 'g');
  END LOOP;
  RETURN QUERY
  SELECT substring(v.value FROM $re$^\s*([\w.$]+)\s*(?:as\s+\w+\s*)?\Z$re$), t::regclass, a.attname, a.atttypid::regtype
  FROM idgen._tables_named(parts[1], parts[2], home) t,
    unnest(string_to_array(regexp_replace(list, $re$(?:\)|\mfrom\M).*$re$, ''), ','),
           coalesce(regexp_split_to_array(regexp_replace(parts[3], $re$\s$re$, '', 'g'), ',')::name[] COLLATE "C",
                    ARRAY(SELECT c.attname FROM pg_attribute c
                          WHERE c.attrelid = t AND c.attnum > 0 AND NOT c.attisdropped ORDER BY c.attnum))
    ) v (value, name)
  JOIN pg_attribute a ON a.attname = v.name
  WHERE a.attrelid = t;
END
$$;
COMMENT ON FUNCTION idgen._inserted_names IS 'internal: the names that an INSERT stores, and where';
