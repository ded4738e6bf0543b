-- src/pg/foreign_keys.cpp says what this prevents. It fires for no other DDL, and for no restore.
CREATE FUNCTION idgen._guard_foreign_keys() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'idgen_guard_foreign_keys' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._guard_foreign_keys() IS 'internal: refuses to fill a new foreign key with new IDs';

CREATE EVENT TRIGGER idgen_guard_foreign_keys ON table_rewrite EXECUTE FUNCTION idgen._guard_foreign_keys();
COMMENT ON EVENT TRIGGER idgen_guard_foreign_keys IS 'refuses to fill a new foreign key with new IDs';

-- Only a superuser may own it, so REASSIGN OWNED would fail for any role but the first.
DO $$ BEGIN EXECUTE format('ALTER EVENT TRIGGER idgen_guard_foreign_keys OWNER TO %s', 10::regrole); END $$;
