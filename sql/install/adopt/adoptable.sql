-- The columns that could be adopted, and what blocks the others. It scans no table.

CREATE FUNCTION idgen._adoptable() RETURNS TABLE (tbl regclass, col name, type regtype, obstacles idgen._obstacle[])
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH key AS MATERIALIZED (SELECT * FROM idgen._adoption_candidates() WITH ORDINALITY)
  SELECT k.tbl, k.col, k.type, idgen._survey(k.tbl, k.col, reads => 'index') || h.obstacles
  FROM key k LEFT JOIN (
    SELECT h.tbl, h.col, array_agg(h.obstacle ORDER BY h.ordinality) AS obstacles
    FROM idgen._hazards(ARRAY(SELECT ROW(c.tbl, c.col)::idgen._column FROM key c), ARRAY(SELECT n.oid FROM pg_namespace n),
                        '{}', widen => false, adopts => true) WITH ORDINALITY h
    GROUP BY h.tbl, h.col) h ON (h.tbl, h.col) = (k.tbl, k.col)
  ORDER BY k.ordinality;
END
$$;
COMMENT ON FUNCTION idgen._adoptable IS 'internal: the keys, with all their obstacles';

CREATE VIEW idgen.adoptable AS
SELECT k.tbl, k.col, k.type,
  CASE
    WHEN idgen._is_adopted(k.tbl, k.col) AND idgen._problems(k.obstacles, 'immovable', 'narrow') = '{}' THEN 'adopted'
    WHEN idgen._problems(k.obstacles, 'immovable', 'blocker') <> '{}' THEN 'blocked'
    WHEN idgen._problems(k.obstacles, 'narrow') <> '{}' THEN 'needs widening'
    ELSE 'ready'
  END AS state,
  idgen._is_indexed(k.tbl, k.col) AS indexed,
  idgen._problems(k.obstacles, 'immovable', 'blocker', 'narrow') AS problems,
  idgen._fixes(k.obstacles, 'immovable', 'blocker', 'narrow') AS fixes,
  idgen._problems(k.obstacles, 'warning') COLLATE "C" AS warnings
FROM idgen._adoptable() k;
COMMENT ON VIEW idgen.adoptable IS 'the columns that idgen.adopt() could move, and what blocks the others';
