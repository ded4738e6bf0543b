-- The statements that drop an object and make it again as it was. They are written, and must be run,
-- under settings in which every constant reads back exactly.

-- A statement that can run a table's or a view's own functions is given that relation's owner as its role.
CREATE FUNCTION idgen._run(statement text, role regrole DEFAULT NULL) RETURNS void
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
SET standard_conforming_strings = on SET array_nulls = on SET xmloption = content
SET default_tablespace = '' AS $$
BEGIN
  IF role IS NULL THEN
    EXECUTE statement;
  ELSE
    PERFORM idgen._as_role(role, statement);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._run IS 'internal: runs a statement of the plan';

-- Locks the relations that the object uses against DDL.
CREATE FUNCTION idgen._definition(classid oid, objid oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp
SET standard_conforming_strings = on SET quote_all_identifiers = off SET DateStyle = ISO
SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
BEGIN
  RETURN rtrim(CASE classid::regclass::text
    WHEN 'pg_class' THEN coalesce(pg_get_indexdef(objid), pg_get_viewdef(objid))
    WHEN 'pg_rewrite' THEN pg_get_ruledef(objid)
    WHEN 'pg_trigger' THEN pg_get_triggerdef(objid)
    WHEN 'pg_constraint' THEN pg_get_constraintdef(objid)
    WHEN 'pg_statistic_ext' THEN pg_get_statisticsobjdef(objid)
    WHEN 'pg_proc' THEN pg_get_function_sqlbody(objid)
    WHEN 'pg_attrdef' THEN (
      SELECT format('ALTER VIEW %s ALTER COLUMN %I SET DEFAULT %s', d.adrelid::regclass, a.attname,
                    pg_get_expr(d.adbin, d.adrelid))
      FROM pg_attrdef d JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
      WHERE d.oid = objid)
    WHEN 'pg_policy' THEN (
      SELECT concat(
        format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', p.polname, p.polrelid::regclass,
               CASE WHEN p.polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
               CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                 WHEN 'd' THEN 'DELETE' WHEN '*' THEN 'ALL' END,
               array_to_string(ARRAY(SELECT idgen._role_name(r) FROM unnest(p.polroles) r), ', ')),
        ' USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
        ' WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')')
      FROM pg_policy p WHERE p.oid = objid)
  END, ';');
END
$$;
COMMENT ON FUNCTION idgen._definition IS 'internal: the query of a view, or the text of another object';

CREATE FUNCTION idgen._drop_statement(classid oid, objid oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT format('DROP %s %s;', idgen._keyword(o.type), o.identity)
          FROM pg_identify_object(classid, objid, 0) o);
END
$$;
COMMENT ON FUNCTION idgen._drop_statement IS 'internal: the statement that drops an object';

CREATE FUNCTION idgen._keyword(kind text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN kind ~ 'column$' THEN 'COLUMN' WHEN kind = 'table constraint' THEN 'CONSTRAINT'
  WHEN kind = 'statistics object' THEN 'STATISTICS' ELSE upper(kind COLLATE "C") COLLATE "default" END;
COMMENT ON FUNCTION idgen._keyword IS 'internal: the SQL for a type that pg_identify_object() gives';

CREATE FUNCTION idgen._option_list(options text[], prefix text DEFAULT '') RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (SELECT string_agg(format('%s%I = %L', prefix, o.option_name, o.option_value), ', ')
        FROM pg_options_to_table(options) o);
COMMENT ON FUNCTION idgen._option_list IS 'internal: stored options, as SQL';

CREATE FUNCTION idgen._grants(rel regclass)
RETURNS TABLE (col name, grantor oid, grantee oid, privilege text, is_grantable boolean)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT o.attname, g.grantor, g.grantee, g.privilege_type, g.is_grantable
  FROM (SELECT 0, NULL::name, coalesce(c.relacl, acldefault('r', c.relowner)) FROM pg_class c WHERE c.oid = rel
        UNION ALL
        SELECT a.attnum, a.attname, a.attacl FROM pg_attribute a WHERE a.attrelid = rel
       ) o (attnum, attname, acl), aclexplode(nullif(o.acl, '{}')) WITH ORDINALITY g
  ORDER BY o.attnum, g.ordinality;
END
$$;
COMMENT ON FUNCTION idgen._grants IS 'internal: the grants on a relation and its columns, in their order';

CREATE FUNCTION idgen._grants_digest(rel regclass) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
RETURN (SELECT left(encode(sha256(convert_to(concat(string_agg(line, ' ' ORDER BY line)), 'UTF8')), 'hex'), 16)
        FROM idgen._grants(rel) g, LATERAL (SELECT ROW(g.col, g.grantor::regrole, g.grantee::regrole,
                                                       g.privilege, g.is_grantable)::text COLLATE "C") l (line));
COMMENT ON FUNCTION idgen._grants_digest IS 'internal: a digest of the grants on a relation';

-- No lock keeps out a GRANT, and one that the grantor may not give is only a warning. So the grants
-- are compared both before a view is dropped and after it is made again.
CREATE FUNCTION idgen._check_grants(rel regclass, digest text) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF idgen._grants_digest(rel) <> digest THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('the grants on %s could not be given again as they were', rel),
      HINT = 'If they have just changed, try again. Otherwise drop the view first and create it again afterwards.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._check_grants IS 'internal: raises unless a rebuilt view has its old grants';

CREATE FUNCTION idgen._check_grants_statement(rel regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('SELECT idgen._check_grants(%L::regclass, %L::text);', rel, idgen._grants_digest(rel));
END
$$;
COMMENT ON FUNCTION idgen._check_grants_statement IS 'internal: the statement that checks for the present grants';

-- A new view gets its creator's default privileges, which the old one may not have had. Where grant
-- options are in play, each grant is given in the role that gave it.
CREATE FUNCTION idgen._grant_statements(rel pg_class) RETURNS SETOF text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  by_default oid[] := ARRAY(
    SELECT DISTINCT g.grantee FROM pg_default_acl d LEFT JOIN aclexplode(nullif(d.defaclacl, '{}')) g ON true
    WHERE (d.defaclrole = rel.relowner OR pg_get_userbyid(d.defaclrole) = current_user) AND d.defaclobjtype = 'r'
      AND d.defaclnamespace IN (0, rel.relnamespace));
  starts_afresh boolean := rel.relacl IS NOT NULL OR by_default <> '{}';
  has_options boolean := EXISTS (SELECT FROM idgen._grants(rel.oid) g WHERE g.is_grantable);
BEGIN
  IF starts_afresh THEN
    RETURN QUERY
    SELECT format('REVOKE ALL ON %s FROM %s;', rel.oid::regclass, string_agg(DISTINCT idgen._role_name(r), ', '))
    FROM unnest(by_default || rel.relowner) r;
  END IF;
  RETURN QUERY
  SELECT format(CASE WHEN has_options THEN 'SET LOCAL ROLE %5$s; GRANT %1$s ON %2$s TO %3$s%4$s; SET LOCAL ROLE %6$L;'
                  ELSE 'GRANT %1$s ON %2$s TO %3$s;' END,
    string_agg(concat(g.privilege, ' (' || quote_ident(g.col) || ')'), ', ' ORDER BY g.ordinality),
    rel.oid::regclass, idgen._role_name(g.grantee), CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END,
    g.grantor::regrole, current_setting('role'))
  FROM idgen._grants(rel.oid) WITH ORDINALITY g
  WHERE starts_afresh OR g.col IS NOT NULL
  GROUP BY g.col, g.grantor, g.grantee, g.is_grantable
  ORDER BY min(g.ordinality);
  RETURN NEXT idgen._check_grants_statement(rel.oid);
END
$$;
COMMENT ON FUNCTION idgen._grant_statements IS 'internal: the statements that give a view its grants again';

-- Also for the object's parts: a view's row type, a trigger's constraint, a partition's copy.
CREATE FUNCTION idgen._label_statements(classid oid, objid oid) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE part (class, id) AS (
    SELECT $1, $2
    UNION
    SELECT d.classid, d.objid FROM part p JOIN pg_depend d ON (d.refclassid, d.refobjid) = (p.class, p.id)
    WHERE d.deptype IN ('i', 'P')
  )
  SELECT format(l.template, idgen._keyword(o.type), o.identity, l.value, l.provider)
  FROM part p, LATERAL (
      SELECT 'COMMENT ON %s %s IS %L;', d.objsubid, d.description, NULL
      FROM pg_description d WHERE (d.classoid, d.objoid) = (p.class, p.id)
      UNION ALL
      SELECT 'SECURITY LABEL FOR %4$I ON %1$s %2$s IS %3$L;', s.objsubid, s.label COLLATE "C", s.provider
      FROM pg_seclabel s WHERE (s.classoid, s.objoid) = (p.class, p.id)
      UNION ALL
      SELECT 'ALTER %s %s DEPENDS ON EXTENSION %I;', 0, e.extname::text, NULL
      FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
      WHERE (d.classid, d.objid, d.deptype) = (p.class, p.id, 'x')
    ) l (template, objsubid, value, provider),
    pg_identify_object(p.class, p.id, l.objsubid) o;
END
$$;
COMMENT ON FUNCTION idgen._label_statements IS
  'internal: the statements that restore the comments, security labels and ties to extensions of an object';

-- What the definition of a materialized view or an index leaves out.
CREATE FUNCTION idgen._tuning_statements(rel pg_class) RETURNS SETOF text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER %s %s ALTER COLUMN %s %s;', CASE rel.relkind WHEN 'm' THEN 'TABLE' ELSE 'INDEX' END,
                rel.oid::regclass,
                CASE rel.relkind WHEN 'm' THEN quote_ident(a.attname) ELSE a.attnum::text END, setting)
  FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid, unnest(
    ARRAY['SET STATISTICS ' || nullif(a.attstattarget, -1)] || CASE WHEN rel.relkind = 'm' THEN ARRAY[
      'SET (' || idgen._option_list(a.attoptions) || ')',
      'SET COMPRESSION ' || CASE a.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
      'SET STORAGE ' || CASE nullif(a.attstorage, t.typstorage)
        WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END] END) setting
  WHERE a.attrelid = rel.oid AND a.attnum > 0 AND setting IS NOT NULL;

  RETURN QUERY
  SELECT format('ALTER TABLE %s REPLICA IDENTITY FULL;', rel.oid::regclass)
  WHERE rel.relkind = 'm' AND rel.relreplident = 'f'
  UNION ALL
  SELECT format('ALTER TABLE %s %s %I;', i.indrelid::regclass, s.role, rel.relname)
  FROM pg_index i, LATERAL (VALUES ('CLUSTER ON', i.indisclustered),
                                   ('REPLICA IDENTITY USING INDEX', i.indisreplident)) s (role, applies)
  WHERE i.indexrelid = rel.oid AND s.applies
  UNION ALL
  SELECT format('ALTER INDEX %s SET TABLESPACE %I;', rel.oid::regclass, s.spcname)
  FROM pg_tablespace s
  WHERE s.oid = rel.reltablespace AND rel.relkind = 'i'
    AND (SELECT t.relkind = 'm' FROM pg_class t WHERE t.oid = idgen._relation_of('pg_class'::regclass, rel.oid));
END
$$;
COMMENT ON FUNCTION idgen._tuning_statements IS
  'internal: the statements that restore the settings of a materialized view or an index';

CREATE FUNCTION idgen._setting_statements(classid oid, objid oid) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rel pg_class := (SELECT c FROM pg_class c WHERE (c.tableoid, c.oid) = (classid, objid));
BEGIN
  IF rel.relkind IN ('v', 'm') THEN
    -- For those who run the statements by hand.
    RETURN NEXT format('ALTER TABLE %s OWNER TO %s;', rel.oid::regclass, rel.relowner::regrole);
    RETURN QUERY SELECT idgen._grant_statements(rel);
  END IF;
  IF rel.relkind IN ('m', 'i', 'I') THEN
    RETURN QUERY SELECT idgen._tuning_statements(rel);
  END IF;

  RETURN QUERY
  WITH RECURSIVE copy (id) AS (
    SELECT objid WHERE classid = 'pg_trigger'::regclass
    UNION ALL
    SELECT d.objid FROM copy c
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = ('pg_trigger'::regclass, c.id, 'P')
  )
  SELECT format('ALTER TABLE ONLY %s %s %s %I;', o.tbl::regclass,
    CASE o.state WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, o.kind, o.name)
  FROM (SELECT t.tgrelid, t.tgenabled, 'TRIGGER', t.tgname FROM pg_trigger t
        WHERE t.oid = ANY (ARRAY(SELECT c.id FROM copy c))
        UNION ALL
        SELECT r.ev_class, r.ev_enabled, 'RULE', r.rulename FROM pg_rewrite r
        WHERE (r.tableoid, r.oid) = ($1, $2)) o (tbl, state, kind, name)
  WHERE o.state <> 'O'
  UNION ALL
  SELECT format('ALTER STATISTICS %s.%I %s;', s.stxnamespace::regnamespace, s.stxname, setting)
  FROM pg_statistic_ext s, unnest(ARRAY['OWNER TO ' || s.stxowner::regrole,
                                        'SET STATISTICS ' || nullif(s.stxstattarget, -1)]) setting
  WHERE (s.tableoid, s.oid) = ($1, $2) AND setting IS NOT NULL;

  RETURN QUERY SELECT idgen._label_statements(classid, objid);
END
$$;
COMMENT ON FUNCTION idgen._setting_statements IS
  'internal: the statements that restore all of an object that its definition leaves out';

-- With these schemas on the search_path, a closer match there would replace a function or operator of
-- pg_catalog in the new definition, and later run with the rights of that definition's owner or users.
CREATE FUNCTION idgen._check_no_overloads(schemas regnamespace[], owner regrole) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  overload text := (
    SELECT min(pg_describe_object(o.classid, o.objid, 0))
    FROM (SELECT p.tableoid, p.oid, p.proowner FROM pg_proc p
          WHERE p.pronamespace = ANY (schemas) AND p.proname IN (
            SELECT b.proname FROM pg_proc b WHERE b.pronamespace = 'pg_catalog'::regnamespace)
          UNION ALL
          SELECT p.tableoid, p.oid, p.oprowner FROM pg_operator p WHERE p.oprnamespace = ANY (schemas)
         ) o (classid, objid, creator)
    WHERE NOT pg_has_role(o.creator, owner::oid, 'USAGE'));
BEGIN
  IF overload IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('%s of another role could change the meaning of a rebuilt definition', overload),
      HINT = 'Drop the view, rule or policy first, and create it again afterwards.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._check_no_overloads IS 'internal: raises if others have overloads in the schemas';

CREATE FUNCTION idgen._create_statement(classid oid, objid oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rel pg_class := (SELECT c FROM pg_class c WHERE (c.tableoid, c.oid) = (classid, objid));
  statement text := idgen._definition(classid, objid);
  operator_schemas regnamespace[];
BEGIN
  IF rel.relkind IN ('v', 'm') THEN
    statement := concat(
      CASE rel.relkind WHEN 'v' THEN 'CREATE VIEW ' ELSE 'CREATE MATERIALIZED VIEW ' END,
      idgen._qualified_name(rel.oid),
      (SELECT format(' USING %I', m.amname) FROM pg_am m WHERE m.oid = rel.relam),
      ' WITH (' || nullif(concat_ws(', ', idgen._option_list(rel.reloptions),
        (SELECT idgen._option_list(t.reloptions, 'toast.') FROM pg_class t
         WHERE t.oid = rel.reltoastrelid)), '') || ')',
      (SELECT format(' TABLESPACE %I', s.spcname) FROM pg_tablespace s WHERE s.oid = rel.reltablespace),
      E' AS\n', statement, CASE rel.relkind WHEN 'm' THEN E'\nWITH NO DATA' END);
    SELECT r.tableoid, r.oid INTO classid, objid FROM pg_rewrite r WHERE r.ev_class = rel.oid AND r.ev_type = '1';
  END IF;

  -- USING, NULLIF and IS DISTINCT FROM have no place for their operator's schema. Without it they would
  -- silently compare citext as text.
  SELECT array_agg(DISTINCT o.oprnamespace::regnamespace) INTO operator_schemas
  FROM pg_depend d JOIN pg_operator o ON (o.tableoid, o.oid) = (d.refclassid, d.refobjid)
  WHERE (d.classid, d.objid) = ($1, $2) AND o.oprname = '='
    AND statement ~ $re$\m(USING|NULLIF|DISTINCT FROM|CASE|IN)\M$re$;
  RETURN format(CASE WHEN operator_schemas IS NULL THEN '%s;'
    ELSE 'SELECT idgen._check_no_overloads(%3$L::regnamespace[], %4$L::regrole); '
      'SET LOCAL search_path = pg_catalog, %2$s, pg_temp; %1$s; SET LOCAL search_path = pg_catalog, pg_temp;' END,
    statement, array_to_string(operator_schemas, ', '), operator_schemas,
    (SELECT c.relowner::regrole FROM pg_class c WHERE c.oid = idgen._relation_of(classid, objid)));
END
$$;
COMMENT ON FUNCTION idgen._create_statement IS 'internal: the statement that creates an object again';

CREATE FUNCTION idgen._fill_materialized_view(view regclass, query text) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_fill_materialized_view' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._fill_materialized_view IS
  'internal: gives a materialized view that was just created WITH NO DATA the rows of a query';

-- REFRESH would lose rows that the view's tables no longer hold, and may take hours.
CREATE FUNCTION idgen._restore_rows(view regclass, saved regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
BEGIN
  PERFORM idgen._fill_materialized_view(view, format('SELECT %s FROM %s', string_agg(
    format('%I::%s', a.attname, format_type(a.atttypid, a.atttypmod)), ', ' ORDER BY a.attnum), saved))
  FROM pg_attribute a WHERE a.attrelid = view AND a.attnum > 0;
END
$$;
COMMENT ON FUNCTION idgen._restore_rows IS 'internal: fills a rebuilt materialized view with its old rows';
