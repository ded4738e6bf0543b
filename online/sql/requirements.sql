\echo Use "CREATE EXTENSION idgen_online" or "ALTER EXTENSION" to load this file. \quit

-- idgen_online calls private functions of idgen, which change from one release to the next.
DO $$
BEGIN
  IF (SELECT count(DISTINCT extversion) FROM pg_extension WHERE extname IN ('idgen', 'idgen_online')) > 1 THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'idgen_online needs the same version of idgen in this database',
      HINT = 'Run ALTER EXTENSION idgen UPDATE first.';
  END IF;
END
$$;
