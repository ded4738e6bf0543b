DROP SEQUENCE IF EXISTS idgen._birthplace;

CREATE SEQUENCE idgen._checkpoint_lead MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen._checkpoint_lead IS 'internal: how many milliseconds ahead idgen.checkpoint was written';
SELECT pg_catalog.pg_extension_config_dump('idgen._checkpoint_lead', '');
