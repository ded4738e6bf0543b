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
