-- These keep ordinary statements from removing a running lease or changing a frozen layout.

-- ALWAYS, since clean-up scripts set session_replication_role to get past foreign keys.
CREATE TRIGGER guard_rows BEFORE DELETE ON idgen.lease
  FOR EACH ROW EXECUTE FUNCTION idgen.guard_lease();
CREATE TRIGGER guard_truncate BEFORE TRUNCATE ON idgen.lease
  FOR EACH STATEMENT EXECUTE FUNCTION idgen.guard_lease();
ALTER TABLE idgen.lease ENABLE ALWAYS TRIGGER guard_rows, ENABLE ALWAYS TRIGGER guard_truncate;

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
