-- For operators. The views only present the rows of C functions. It is the functions that confine the
-- database's owner to that database, since a view could be bypassed.

CREATE FUNCTION idgen.retire_worker() RETURNS integer
AS 'MODULE_PATHNAME', 'idgen_retire_worker' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.retire_worker() IS 'takes a fresh worker number, and brings the checkpoint back to the clock';

CREATE FUNCTION idgen.current_status(
  OUT worker integer, OUT state text, OUT healthy boolean, OUT problem text,
  OUT layout snowflake_layout, OUT layout_ends_at timestamptz,
  OUT lease_source text, OUT lease_time_left interval, OUT checkpoint_lead interval,
  OUT clock_drift interval, OUT clock_jumps bigint,
  OUT clock_waits bigint, OUT sequence_waits bigint, OUT refusals bigint, OUT keeper_pid integer)
AS 'MODULE_PATHNAME', 'idgen_current_status' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.current_status() IS 'the row of idgen.status';

CREATE VIEW idgen.status AS SELECT * FROM idgen.current_status();
COMMENT ON VIEW idgen.status IS 'the state of the generator in this database';

CREATE FUNCTION idgen.recent_events(
  OUT number bigint, OUT occurred_at timestamptz, OUT kind text, OUT message text,
  OUT repeats bigint, OUT database_oid oid, OUT pid integer)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'idgen_recent_events' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 64;
COMMENT ON FUNCTION idgen.recent_events() IS 'the rows of idgen.events';

CREATE VIEW idgen.events AS
  SELECT e.number, e.occurred_at, e.kind, e.message, e.repeats, d.datname AS database, e.pid
  FROM idgen.recent_events() AS e
  LEFT JOIN pg_catalog.pg_database AS d ON d.oid OPERATOR(pg_catalog.=) e.database_oid
  ORDER BY e.number;
COMMENT ON VIEW idgen.events IS 'the latest alerts of this server';

CREATE FUNCTION idgen.healthy() RETURNS boolean
AS 'MODULE_PATHNAME', 'idgen_healthy' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.healthy() IS 'false if calls here fail, or may soon';
