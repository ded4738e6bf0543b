-- Reads SQL and PL/pgSQL text for the places where a value passes through a narrow integer type. The
-- catalogs do not record these. Patterns stand in for a parser, so the answer is a good guess.

CREATE FUNCTION idgen._is_narrow(type_id regtype) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN type_id = ANY ('{smallint,integer,smallint[],integer[]}'::regtype[]);
COMMENT ON FUNCTION idgen._is_narrow IS 'internal: whether a type is too narrow for an ID or a list of IDs';

-- Strings keep their words, as they may be dynamic SQL. Unless they look like it, they lose what would
-- upset the nesting.
CREATE FUNCTION idgen._plain_code(source text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  executes boolean := source ~* $re$\mexecute\s+(?!function\M|procedure\M)$re$;
BEGIN
  RETURN (
    SELECT string_agg(CASE
      WHEN m.token[1] ~ '^(--|/[*])' THEN ' '
      WHEN m.token[1] ^@ '"' THEN btrim(m.token[1], '"')
      WHEN m.token[1] ^@ '''' THEN translate(lower(m.token[1] COLLATE "C"), CASE
        WHEN executes AND m.token[1] ~* $re$\m(select|into|table|values|set|where|and|returning)\M$re$ THEN ';'
        ELSE '()[],;' END, '      ')
      ELSE lower(m.token[1] COLLATE "C") END, '' ORDER BY m.position)
    FROM regexp_matches(source, $re$--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/|'[^']*'|"[^"]*"|[^-/'"]+|.$re$, 'g')
      WITH ORDINALITY m (token, position));
END
$$;
COMMENT ON FUNCTION idgen._plain_code IS 'internal: code without comments, and with names as stored';

-- A pattern cannot follow nesting, so each stage replaces the innermost parentheses of the one before by
-- what they yield. That is their first name for a subquery or a call that hands it on, such as coalesce(),
-- f$ for any other call of f(), and otherwise 0. The first stage is the code itself. Each stage reads all of
-- it again, so parentheses that hold 40 levels of others are left as they are.
CREATE FUNCTION idgen._stages(code text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stages text[];
BEGIN
  code := translate(regexp_replace(code, $re$(?<=\w)(?<!\marray)\[[^][]*\]$re$, '', 'g'), '[]', '()');
  LOOP
    stages := stages || code;
    -- Brackets mark this stage's parentheses. Two spaces before one mean that it is no call.
    code := regexp_replace(code, $re$\(([^()]*)\)$re$, $re$[\1]$re$, 'g');
    EXIT WHEN strpos(code, '[') = 0 OR cardinality(stages) > 40;
    code := regexp_replace(code, $re$\m(?:filter|distinct\s+on)\s*\[[^]]*\]$re$, '', 'g');
    code := regexp_replace(code, $re$\mcast ?\[([^]]*)\sas\s$re$, $re$  [\1::$re$, 'g');
    code := regexp_replace(code,
      $re$\m(?:(?:abs|any|array(?:_agg|_append)?|coalesce|greatest|least|max|min|nullif|unnest)$re$
      || '|(and|as|distinct|from|if|in|not|on|or|query|return|select|then|using|where)) ?[[]', $re$\1  [$re$, 'g');
    code := regexp_replace(code, $re$(\w) ?\[[^]]*\]$re$, E'\\1$', 'g');
    code := regexp_replace(code, $re$\[(?:\s|select\M|distinct\M)*([\w.$]+(?:\s*(?:::\s*\w+|[-+*/%]\s*\d+))?)$re$
                                 || $re$\s*(?:(?:,|\mfrom\M|\morder\M)[^]]*)?\]$re$, $re$ \1 $re$, 'g');
    code := regexp_replace(code, $re$\[[^]]*\]$re$, ' 0 ', 'g');
  END LOOP;
  RETURN stages;
END
$$;
COMMENT ON FUNCTION idgen._stages IS 'internal: code with ever fewer parentheses';

-- The list ends with its clause. An item that is no mere name gives null, and a * hides all positions.
CREATE FUNCTION idgen._listed_names(list text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stages text[] := idgen._stages(list);
BEGIN
  list := regexp_replace(stages[cardinality(stages)], $re$(?:\)|\m(?:from|into|loop|union|using|where)\M).*$re$, '');
  RETURN ARRAY(
    SELECT substring(item FROM
      $re$^(?:\s|distinct\M)*([\w.$]+)(?:\s*::\s*\w*int\w*)?(?:\s+(?:as\s+)?[\w$]+)?[\s']*\Z$re$)
    FROM string_to_table(list, ',') item WHERE list !~ $re$\*\s*,$re$);
END
$$;
COMMENT ON FUNCTION idgen._listed_names IS 'internal: the names in the list with which some code begins';

-- The forms of a function that take a bigint as that argument or, if there is none, one that takes a
-- narrow integer. Those in the schema home hide the others.
CREATE FUNCTION idgen._callees(schema_name text, function_name text, arguments integer, place integer, parameter text,
                               home oid)
RETURNS TABLE (callee regprocedure, "position" integer, is_narrow boolean)
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT p.oid::regprocedure, a.n, idgen._is_narrow(base)
  FROM pg_proc p,
    LATERAL (SELECT CASE WHEN parameter IS NULL THEN place ELSE array_position(p.proargnames, parameter) END) a (n),
    pg_type t, coalesce(nullif(t.typbasetype, 0), t.oid) base
  WHERE p.proname = function_name::name COLLATE "C" AND t.oid = p.proargtypes[a.n - 1]
    AND (schema_name IS NULL OR p.pronamespace = to_regnamespace(quote_ident(schema_name)))
    AND arguments BETWEEN p.pronargs - p.pronargdefaults AND greatest(p.pronargs, cardinality(p.proallargtypes))
    AND (idgen._is_narrow(base) OR t.typtype = 'p'
         OR base = ANY ('{bigint,bigint[],numeric,real,double precision}'::regtype[]))
  ORDER BY p.pronamespace <> home, 3, CASE WHEN idgen._is_narrow(base) THEN p.oid END FETCH FIRST ROW WITH TIES;
END
$$;
COMMENT ON FUNCTION idgen._callees IS 'internal: the functions that a call may resolve to, given a bigint';

CREATE FUNCTION idgen._passed_names(stages text[], home oid)
RETURNS TABLE (reference text, callee regprocedure, "position" integer, is_narrow boolean)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT a.parts[2], c.*
  FROM unnest(stages) stage, regexp_matches(stage, $re$(?:(\w+)\.)?(\w+) ?\(([^()]*)\)$re$, 'g') m (call),
    string_to_array(m.call[3], ',') l (list),
    unnest(l.list) WITH ORDINALITY i (item, place),
    regexp_matches(i.item, $re$^\s*(?:(\w+)\s*(?:=>|:=)\s*)?((?!\d)[\w.$]+)\s*(?:[-+*/%]\s*\d+\s*)?\Z$re$) a (parts),
    idgen._callees(m.call[1], m.call[2], cardinality(l.list), i.place::integer, a.parts[1], home) c;
END
$$;
COMMENT ON FUNCTION idgen._passed_names IS 'internal: the names that code passes to numeric parameters';

CREATE FUNCTION idgen._narrow_casts(stages text[]) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT m[1] FROM unnest(stages) stage,
    regexp_matches(stage, $re$([\w.$]+)(?:\s*[-+]\s*\d+\s)?\s*::\s*(?:smallint|integer|int[24]?)\M$re$, 'g') m;
END
$$;
COMMENT ON FUNCTION idgen._narrow_casts IS 'internal: the names that code casts to a narrow type';

-- A comparison counts as a move in both directions. results: what stands for the function's result
-- columns, where this statement may produce them.
CREATE FUNCTION idgen._moved_names(stages text[], results text[]) RETURNS TABLE (source text, target text)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  flat text := stages[cardinality(stages)];
  receiver text[] := regexp_match(flat, $re$(?:(?<!insert )\minto(?:\s+strict)?|\mfor(?=[\w\s,]+\min\M))$re$
                                        || $re$\s+([\w.]+(?:\s*,\s*[\w.]+)*)$re$);
  outputs text := coalesce(substring(flat FROM $re$\mreturning\M(.*)$re$), substring(flat FROM $re$\mselect\M(.*)$re$),
                           substring(flat FROM $re$\mreturn(?: next)?\M(.*)$re$));
BEGIN
  RETURN QUERY
  SELECT p.* FROM unnest(stages) stage,
    regexp_matches(stage, $re$([\w.$]+)\s*(:=|=|<>|!=|\min(?:\s+array)?\M|\mis (?:not )?distinct from\M)$re$
                          || $re$[\s'|]*([\w.$]+)(?![\w.$]|\s*[(%/&>])$re$, 'g') m,
    LATERAL (SELECT m[3], m[1] UNION ALL SELECT m[1], m[3] WHERE m[2] <> ':=') p
  UNION
  SELECT * FROM unnest(
    idgen._listed_names(regexp_replace(outputs, $re$^\s*into\s+(?:strict\s+)?[\w.]+(?:\s*,\s*[\w.]+)*$re$, '')),
    coalesce(string_to_array(translate(receiver[1], E' \t\r\n', ''), ','), results));
END
$$;
COMMENT ON FUNCTION idgen._moved_names IS 'internal: the names that a statement assigns or compares';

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

CREATE FUNCTION idgen._subqueries(code text) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  subquery CONSTANT text := $re$\(\s*select\M[^()]*\)$re$;
BEGIN
  FOR depth IN 1..40 LOOP
    EXIT WHEN code !~ $re$\([^()]*\)$re$;
    RETURN QUERY SELECT m[1] FROM regexp_matches(code, subquery, 'g') m;
    code := regexp_replace(regexp_replace(code, subquery, ' ', 'g'),
                           $re$\((?!\s*select\M)([^()]*)\)$re$, $re$ \1 $re$, 'g');
  END LOOP;
  RETURN NEXT code;
END
$$;
COMMENT ON FUNCTION idgen._subqueries IS 'internal: a statement and its subqueries, each without those inside it';

-- row_tables: what NEW and OLD stand for.
CREATE FUNCTION idgen._qualified_columns(code text, row_tables regclass[], home oid)
RETURNS TABLE (reference text, tbl regclass, col name)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  words text[] := ARRAY(SELECT m[1] FROM regexp_matches(code, $re$[\w.]+|[^\w.\s]+$re$, 'g') m WHERE m[1] <> 'as');
  -- Any word may be the name of a table, or an alias of the word before it.
  meanings jsonb := (
    SELECT jsonb_object_agg(a.word, a.list) FROM (
      SELECT v.word, jsonb_agg(DISTINCT v.meaning) AS list
      FROM unnest(words, ''::text || words) w (word, previous),
        LATERAL (VALUES (split_part(w.word, '.', -1), w.word), (w.word, w.previous)) v (word, meaning)
      WHERE v.word IS NOT NULL GROUP BY v.word) a);
BEGIN
  RETURN QUERY
  SELECT DISTINCT w.word, t.id, c
  FROM (SELECT DISTINCT word FROM unnest(words) word WHERE word ~ $re$\w\.\w$re$) w,
    split_part(w.word, '.', -2) qualifier, CAST(split_part(w.word, '.', -1) COLLATE "C" AS name) c,
    LATERAL (SELECT unnest(row_tables) WHERE qualifier IN ('new', 'old')
             UNION ALL
             SELECT idgen._tables_named(nullif(split_part(m, '.', -2), ''), split_part(m, '.', -1), home)
             FROM jsonb_array_elements_text(meanings -> qualifier) m WHERE qualifier NOT IN ('new', 'old')) t (id)
  WHERE idgen._column_number(t.id, c) IS NOT NULL;
END
$$;
COMMENT ON FUNCTION idgen._qualified_columns IS 'internal: the columns that names such as o.id in a statement may mean';

-- A bare name belongs to a table of the subquery in which it stands, or else to one outside that.
CREATE FUNCTION idgen._visible_columns(code text, home oid) RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT v.tbl, v.col FROM (
    SELECT t AS tbl, c AS col, rank() OVER (PARTITION BY c ORDER BY words ? c DESC)
    FROM idgen._subqueries(code) query, regexp_split_to_array(query, $re$[^\w.]+$re$) list,
      jsonb_object(list, list) words,
      regexp_matches(query, $re$(?:\m(?:from|join|update|into|only|using)\M|,)\s*(?:(\w+)\.)?(?!only\M)(\w+)$re$, 'g') m,
      idgen._tables_named(m[1], m[2], home) t, unnest(idgen._column_names(t)) c) v
  WHERE v.rank = 1;
END
$$;
COMMENT ON FUNCTION idgen._visible_columns IS 'internal: the columns that bare names in a statement may mean';

-- A definition with no FROM, such as a check, speaks of the relation that it is on.
CREATE FUNCTION idgen._named_columns(code text, own regclass) RETURNS TABLE (reference text, tbl regclass, col name)
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT * FROM idgen._qualified_columns(code, ARRAY[own], 0)
  UNION
  SELECT v.col::text COLLATE "default", v.* FROM idgen._visible_columns(code, 0) v
  UNION
  SELECT c::text COLLATE "default", own, c FROM unnest(idgen._column_names(own)) c WHERE code !~ $re$\mfrom\M$re$;
END
$$;
COMMENT ON FUNCTION idgen._named_columns IS 'internal: the columns that the names in a definition may mean';

CREATE FUNCTION idgen._column_names(rel regclass) RETURNS name[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT a.attname FROM pg_attribute a
               WHERE a.attrelid = rel AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum);
END
$$;
COMMENT ON FUNCTION idgen._column_names IS 'internal: the columns of a relation, in order';

-- tbl is null for a table that does not exist yet, such as a temporary one.
CREATE FUNCTION idgen._inserted_names(statement text, home oid) RETURNS TABLE (reference text, tbl regclass, col name)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parts text[] := regexp_match(statement,
    $re$\minsert\s+into\s+(?:(\w+)\.)?(\w+)(?:\s+as\s+\w+)?\s*(?:\(([\w\s,]*)\))?[\s(]*(?:values\s*\(|select\M)(.*)$re$);
BEGIN
  RETURN QUERY
  SELECT v.value, t, v.name
  FROM (SELECT) one LEFT JOIN idgen._tables_named(parts[1], parts[2], home) t ON true,
    unnest(idgen._listed_names(parts[4]),
           coalesce(idgen._listed_names(parts[3])::name[] COLLATE "C", idgen._column_names(t))) v (value, name);
END
$$;
COMMENT ON FUNCTION idgen._inserted_names IS 'internal: the names that an INSERT stores, and where';

-- Puts the arguments of format() and of USING where they are used.
CREATE FUNCTION idgen._bound_statement(statement text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  template_on text := substring(statement FROM $re$\mformat\s*\((.*)$re$);
  names text[] := idgen._listed_names(substring(template_on FROM $re$['$]\s*,(.*)$re$));
BEGIN
  FOR n IN 1..coalesce(cardinality(names), 0) LOOP
    statement := regexp_replace(regexp_replace(statement, '%[sil]', coalesce(names[n], '0')),
                                format('%%%s[$][sil]', n), coalesce(names[n], '0'), 'g');
  END LOOP;
  names := idgen._listed_names(substring(statement FROM $re$^.*\musing\M(.*)$re$));
  -- Dynamic SQL has a $1 of its own, which must not be mistaken for one that stands after USING.
  statement := regexp_replace(statement, $re$\$(\d+)(?=.*\musing\M)$re$, $re${\1}$re$, 'g');
  FOR n IN 1..coalesce(cardinality(names), 0) LOOP
    statement := replace(statement, format('{%s}', n), coalesce(names[n], '0'));
  END LOOP;
  RETURN regexp_replace(statement, $re$\mformat\s*\($re$, '');
END
$$;
COMMENT ON FUNCTION idgen._bound_statement IS 'internal: an EXECUTE with its arguments filled in';

-- A text that is built in a variable is read where it is executed. A branch of a trigger that tests the
-- table's name has only those of the row_tables that pass the test. is_dynamic is for queries, not for DDL.
CREATE FUNCTION idgen._statements(code text, row_tables regclass[])
RETURNS TABLE (statement text, is_dynamic boolean, tables regclass[])
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  executed text[] := ARRAY(SELECT m[1] FROM regexp_matches(code, $re$\mexecute\s+(\w+)$re$, 'g') m);
  built text := '';
  test text;
BEGIN
  tables := row_tables;
  -- A declaration with a value becomes an assignment.
  FOREACH statement IN ARRAY string_to_array(regexp_replace(code,
    $re$(?:\s+constant)?\s+(?:smallint|integer|bigint|int[248]?|text|[\w.]+%type)[][\s]*(?::?=|default\M)$re$,
    ' :=', 'g'), ';')
  LOOP
    test := substring(statement FROM $re$if\s+tg_(?:table_name|relname)\s*(?:=|like|in)([\s(]*(?:'[^']*'[\s,)]*)+)then$re$);
    IF test IS NOT NULL THEN
      tables := ARRAY(SELECT DISTINCT t FROM unnest(row_tables) t, regexp_matches(test, $re$'([^']*)'$re$, 'g') m
                      WHERE (SELECT c.relname ILIKE m[1] ESCAPE '' FROM pg_class c WHERE c.oid = t));
    ELSIF statement ~ $re$^\s*(?:end|else|elsif)\M$re$ THEN
      tables := row_tables;
    END IF;
    IF substring(statement FROM $re$(?:^|\m(?:begin|declare|then|else|loop)\M)\s*(\w+)\s*:?=$re$) = ANY (executed) THEN
      built := built || ' ' || statement;
      CONTINUE;
    END IF;
    is_dynamic := false;
    IF statement ~ $re$\mexecute\M$re$ THEN
      statement := idgen._bound_statement(built || ' ' || statement);
      is_dynamic := statement ~ $re$\m(select|insert|update|delete)\M$re$;
      built := '';
    END IF;
    RETURN NEXT;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._statements IS 'internal: the statements of a function';
