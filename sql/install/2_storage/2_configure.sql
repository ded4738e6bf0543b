CREATE FUNCTION idgen.layout() RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'idgen_layout' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.layout() IS 'the layout of this database';

CREATE FUNCTION idgen.configure(layout snowflake_layout) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_configure' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.configure(snowflake_layout) IS 'sets the layout, before the first ID';

CREATE FUNCTION idgen.guard_layout() RETURNS trigger
AS 'MODULE_PATHNAME', 'idgen_guard_layout' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.guard_layout() IS 'refuses a change of a frozen layout, and announces any other';

-- ALWAYS, and for each row, since that is all that a subscription fires.
CREATE TRIGGER guard_rows AFTER INSERT OR UPDATE OR DELETE ON idgen.stored_layout
  FOR EACH ROW EXECUTE FUNCTION idgen.guard_layout();
-- The first copies the layout to the extension's comment, and the second puts a frozen one back.
CREATE TRIGGER guard_truncate BEFORE TRUNCATE ON idgen.stored_layout
  FOR EACH STATEMENT EXECUTE FUNCTION idgen.guard_layout();
CREATE TRIGGER guard_emptied AFTER TRUNCATE ON idgen.stored_layout
  FOR EACH STATEMENT EXECUTE FUNCTION idgen.guard_layout();
ALTER TABLE idgen.stored_layout ENABLE ALWAYS TRIGGER guard_rows, ENABLE ALWAYS TRIGGER guard_truncate,
  ENABLE ALWAYS TRIGGER guard_emptied;

