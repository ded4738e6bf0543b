-- The columns that could be adopted, and what blocks the others. It scans no table.

CREATE VIEW idgen.adoptable AS
SELECT c.tbl, c.col, c.type,
  CASE
    WHEN d.blocked THEN 'blocked'
    WHEN d.problems <> '{}' THEN 'needs widening'
    WHEN idgen._is_adopted(c.tbl, c.col) THEN 'adopted'
    ELSE 'ready'
  END AS state,
  idgen._is_indexed(c.tbl, c.col) AS indexed,
  d.problems,
  d.fixes,
  d.warnings || idgen._warnings_of(
    (SELECT idgen._warnings(ARRAY(SELECT ROW(k.tbl, k.col)::idgen._column FROM idgen._adoption_candidates() k))),
    c.tbl, c.col) AS warnings
FROM idgen._adoption_candidates() c,
  idgen._survey(c.tbl, c.col, widen => false) d;
COMMENT ON VIEW idgen.adoptable IS 'the columns that idgen.adopt() could move, and what blocks the others';
