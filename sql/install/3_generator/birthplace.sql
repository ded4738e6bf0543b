-- Where the extension was created. It tells a copy from its origin even if neither has made an ID.
CREATE FUNCTION idgen._this_place() RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_this_place' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._this_place() IS 'internal: a hash of where this server runs, and of its timeline';

CREATE SEQUENCE idgen._birthplace MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen._birthplace IS 'internal: where the extension was created';
SELECT pg_catalog.setval('idgen._birthplace'::pg_catalog.regclass, idgen._this_place());

