-- Reading and setting the layout, and the functions of the triggers in triggers.sql.

CREATE FUNCTION idgen.layout() RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'idgen_layout' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.layout() IS 'the layout of this database';

CREATE FUNCTION idgen.configure(layout snowflake_layout) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_configure' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.configure(snowflake_layout) IS 'sets the layout, before the first ID';

CREATE FUNCTION idgen.guard_layout() RETURNS trigger
AS 'MODULE_PATHNAME', 'idgen_guard_layout' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.guard_layout() IS 'refuses a change of a frozen layout, and announces any other';

CREATE FUNCTION idgen.guard_lease() RETURNS trigger
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  running idgen.lease := OLD;
BEGIN
  IF TG_OP = 'TRUNCATE' THEN
    SELECT * INTO running FROM idgen.lease ORDER BY valid_until DESC NULLS LAST LIMIT 1;
  END IF;
  IF running.valid_until > clock_timestamp() THEN
    RAISE object_in_use USING
      MESSAGE = format('cannot remove the lease of worker number %s', running.worker),
      DETAIL = format('It keeps the number from being used again before %s.', running.valid_until),
      HINT = 'Leave the tables in schema idgen out of clean-ups.';
  END IF;
  RETURN OLD;
END
$$;
COMMENT ON FUNCTION idgen.guard_lease() IS 'keeps grants and quarantines that have not run out from being removed';
