-- The objects and settings of the extensions in this database, one line each.
LOAD 'idgen';

WITH member AS (
  SELECT classid, objid FROM pg_depend
  WHERE deptype = 'e' AND refobjid IN (SELECT oid FROM pg_extension WHERE extname IN ('idgen', 'idgen_online'))
    -- A leading underscore marks what is private.
    AND (pg_identify_object(classid, objid, 0)).identity !~ '^idgen(_online)?\._')
SELECT format('%s %s(%s) returns %s, %s',
              CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END,
              concat(nullif(pronamespace::regnamespace::text, 'public') || '.', proname),
              -- Callers pass a plain timestamptz for this domain, which only steers overloading.
              replace(pg_get_function_arguments(oid), 'idgen._timestamptz', 'timestamp with time zone'),
              coalesce(pg_get_function_result(oid), 'nothing'),
              CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END)
FROM member JOIN pg_proc ON (classid, objid) = (tableoid, oid)
WHERE prorettype <> 'trigger'::regtype
UNION ALL
SELECT format('column %s.%s %s', attrelid::regclass, attname, format_type(atttypid, atttypmod))
FROM member JOIN pg_attribute ON classid = 'pg_class'::regclass AND attrelid = objid
WHERE attnum > 0 AND NOT attisdropped
UNION ALL
SELECT pg_describe_object(classid, objid, 0) FROM member WHERE classid <> 'pg_proc'::regclass
  -- Only later servers list the array and row types that come with another object.
  AND NOT EXISTS (SELECT FROM pg_depend AS d
                  WHERE (d.classid, d.objid, d.deptype) = (member.classid, member.objid, 'i'))
UNION ALL
SELECT concat_ws(' ', 'setting', name, vartype, unit) FROM pg_settings WHERE name LIKE 'idgen.%';
