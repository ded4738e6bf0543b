-- What a database stores. Nothing here is seeded and nothing has a unique index, so that neither a
-- data-only restore nor a subscription can conflict with it. src/pg/storage reads and writes it.

CREATE SEQUENCE idgen.checkpoint MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen.checkpoint IS 'a time in Unix milliseconds that is later than every ID issued';

-- After a restart or a restore, a checkpoint that is up to this far ahead is no sign of a wrong clock.
CREATE SEQUENCE idgen._checkpoint_lead MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen._checkpoint_lead IS 'internal: how many milliseconds ahead idgen.checkpoint was written';

-- These three are not dumped: nothing could keep a restore from overwriting them in a database in use.
CREATE SEQUENCE idgen.spare_checkpoint MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen.spare_checkpoint IS 'a copy of idgen.checkpoint, which no restore sets back';

-- The frozen layout, packed into two numbers.
CREATE SEQUENCE idgen.seal_epoch MINVALUE 0 START 0;
CREATE SEQUENCE idgen.seal_shape MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen.seal_epoch IS 'epoch of the layout under which IDs have been issued';
COMMENT ON SEQUENCE idgen.seal_shape IS 'the rest of the layout under which IDs have been issued';

CREATE TABLE idgen.stored_layout (layout snowflake_layout NOT NULL) USING heap;
COMMENT ON TABLE idgen.stored_layout IS
  'the layout that was configured or is in use; with no row, the one in the extension''s comment, or the default';

CREATE TABLE idgen.lease (
  worker      integer NOT NULL,
  source      text NOT NULL,
  holder      text NOT NULL,
  valid_from  timestamptz NOT NULL,
  valid_until timestamptz,
  renewed_at  timestamptz,
  token_hash  uuid,
  attempt     uuid,
  era         timestamptz
) USING heap;
COMMENT ON TABLE idgen.lease IS 'who holds or has held which worker number';

-- Not dumped: a registry that finds grants but no era knows that it was restored.
CREATE TABLE idgen.registry_era (
  copy        text NOT NULL,
  began       timestamptz NOT NULL,
  claims_from timestamptz NOT NULL
) USING heap;
COMMENT ON TABLE idgen.registry_era IS 'the failovers and restores of this registry';

ALTER TABLE idgen.stored_layout REPLICA IDENTITY FULL;
ALTER TABLE idgen.lease REPLICA IDENTITY FULL;
ALTER TABLE idgen.registry_era REPLICA IDENTITY FULL;

SELECT pg_catalog.pg_extension_config_dump('idgen.checkpoint', '');
SELECT pg_catalog.pg_extension_config_dump('idgen.stored_layout', '');
SELECT pg_catalog.pg_extension_config_dump('idgen.lease', '');
SELECT pg_catalog.pg_extension_config_dump('idgen._checkpoint_lead', '');
