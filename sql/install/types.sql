-- The types that others' objects can depend on, besides snowflake_layout.

CREATE DOMAIN snowflake AS bigint DEFAULT next_snowflake();
COMMENT ON DOMAIN snowflake IS 'a bigint whose default is a new ID';

-- snowflake_make() has forms for integer and for bigint fields, which would make a call with smallints,
-- quoted numbers or untyped parameters ambiguous. The bigint forms therefore take this domain, and
-- PostgreSQL chooses them only where the others do not fit.
CREATE DOMAIN idgen._timestamptz AS pg_catalog.timestamptz;
COMMENT ON DOMAIN idgen._timestamptz IS 'internal: a timestamptz that loses ties between overloaded functions';

-- Functions of idgen_online take this type, so an update cannot drop it as it does other private types.
CREATE TYPE idgen._column AS (tbl regclass, col name);
COMMENT ON TYPE idgen._column IS 'internal: a column of a table';
