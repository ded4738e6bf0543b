CREATE CAST (pg_catalog.text AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
CREATE CAST (pg_catalog.varchar AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;

CREATE DOMAIN idgen._timestamptz AS pg_catalog.timestamptz;
COMMENT ON DOMAIN idgen._timestamptz IS 'internal: a timestamptz that loses ties between overloaded functions';

CREATE TYPE idgen._column AS (tbl regclass, col name);
COMMENT ON TYPE idgen._column IS 'internal: a column of a table';
