\echo Use "CREATE EXTENSION idgen_online" to load this file. \quit

DO $$
BEGIN
  IF pg_catalog.to_regtype('idgen._column') IS NULL THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'idgen_online needs a later version of idgen in this database',
      HINT = 'Run ALTER EXTENSION idgen UPDATE first.';
  END IF;
END
$$;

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

CREATE VIEW idgen_online.progress AS
SELECT j.tbl AS table_name, j.col AS column_name, j.phase, copied.rows_done, copied.rows_left,
  coalesce(pg_relation_size(j.log) + pg_relation_size(j.backlog), 0) AS log_bytes,
  (SELECT a.pid FROM pg_stat_activity a
   WHERE a.pid = j.pid AND a.state = 'active' AND a.query_start <= j.updated_at) AS pid,
  j.started_at, j.updated_at
FROM idgen_online._job j, LATERAL (
  SELECT sum(c.rows_done)::bigint AS rows_done,
    sum(CASE c.next_block WHEN 0 THEN c.rows_expected
        ELSE ceil(c.rows_done::numeric * (c.end_block - c.next_block) / c.next_block) END
    )::bigint AS rows_left
  FROM idgen_online._copy c WHERE c.job = j.id) copied;
COMMENT ON VIEW idgen_online.progress IS 'the widenings that are running or wait to be resumed';

-- What one CALL remembers from one transaction to the next.
CREATE TYPE idgen_online._run AS (
  tbl regclass,
  col name,
  batch_size integer,
  pause interval,
  lock_timeout interval,
  task text,               -- begin, announce, work, abort, discard or done
  failure text,            -- why the copy was given up
  job integer,
  caught_up boolean,       -- the last step emptied the log
  failed_locks integer,    -- attempts in a row
  wait interval,           -- before the next step
  reported_at timestamptz
);
COMMENT ON TYPE idgen_online._run IS 'internal: the arguments and state of one call';
