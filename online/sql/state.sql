CREATE SCHEMA idgen_online;
COMMENT ON SCHEMA idgen_online IS 'widens an integer key to bigint while its table is in use';

-- The widenings that have begun. Like every table in this schema, these belong to the extension,
-- so that no dump holds them.
CREATE TABLE idgen_online._job (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tbl regclass NOT NULL,
  col name NOT NULL,
  phase text NOT NULL DEFAULT 'copying',
  log regclass,                                 -- where the triggers write
  backlog regclass,                             -- a log that grew large, and was set aside
  backlog_position tid NOT NULL DEFAULT '(0,0)',
  last_statements text[],                       -- those that follow the swap
  pid integer NOT NULL DEFAULT pg_backend_pid(),
  started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  reference_tables regclass[],                  -- with the next: references that have no foreign key
  reference_columns name[],
  mirrored_since xid8,                          -- the transaction from which the twins have the tables' rows
  UNIQUE (tbl, col)
);
COMMENT ON TABLE idgen_online._job IS 'internal: one row for each unfinished widening';

CREATE TABLE idgen_online._copy (
  rel regclass PRIMARY KEY,
  job integer NOT NULL REFERENCES idgen_online._job ON DELETE CASCADE,
  widened smallint[] NOT NULL,
  key_index regclass NOT NULL,
  twin regclass NOT NULL,
  definition text,                              -- of rel when logging began
  end_block bigint NOT NULL DEFAULT 0,          -- every row from there on is in the log
  next_block bigint NOT NULL DEFAULT 0,
  rows_expected bigint NOT NULL DEFAULT 0,
  rows_done bigint NOT NULL DEFAULT 0,
  verified boolean NOT NULL DEFAULT false
);
COMMENT ON TABLE idgen_online._copy IS 'internal: one row for each table or partition being copied';

-- Without a policy, this keeps out the members of pg_read_all_data and pg_write_all_data.
ALTER TABLE idgen_online._job ENABLE ROW LEVEL SECURITY;
ALTER TABLE idgen_online._copy ENABLE ROW LEVEL SECURITY;

CREATE TABLE idgen_online._log (rel oid, key bytea) WITH (autovacuum_enabled = false);
COMMENT ON TABLE idgen_online._log IS 'internal: the empty model of each log of changed keys';
