\echo Use "CREATE EXTENSION idgen" to load this file. \quit

-- A schema idgen that exists already is used only if the extension was asked to install there.
DO $$
BEGIN
  IF pg_catalog.current_schema() OPERATOR(pg_catalog.<>) 'idgen' THEN
    CREATE SCHEMA idgen;
    COMMENT ON SCHEMA idgen IS 'state and operator functions of the idgen extension';
  END IF;
END
$$;
GRANT USAGE ON SCHEMA idgen TO PUBLIC;

