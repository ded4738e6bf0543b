-- Where the extension was created. It tells a copy from its origin even if neither has made an ID.
CREATE SEQUENCE idgen._birthplace MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen._birthplace IS 'internal: where the extension was created';
SELECT pg_catalog.setval('idgen._birthplace'::pg_catalog.regclass, idgen._this_place());
