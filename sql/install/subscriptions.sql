-- From PostgreSQL 19 on, a subscription to FOR ALL SEQUENCES would give this database the publisher's
-- checkpoint and frozen layout. So idgen's sequences are taken off the list of each subscription.
CREATE FUNCTION idgen._guard_sequences() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'idgen_guard_sequences' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._guard_sequences() IS 'internal: keeps subscriptions away from idgen''s sequences';

CREATE EVENT TRIGGER idgen_guard_sequences ON ddl_command_end WHEN TAG IN ('CREATE SUBSCRIPTION', 'ALTER SUBSCRIPTION')
EXECUTE FUNCTION idgen._guard_sequences();
COMMENT ON EVENT TRIGGER idgen_guard_sequences IS 'keeps subscriptions away from idgen''s sequences';
ALTER EVENT TRIGGER idgen_guard_sequences ENABLE ALWAYS;

-- Only a superuser may own it, so REASSIGN OWNED would fail for any role but the first.
DO $$ BEGIN EXECUTE format('ALTER EVENT TRIGGER idgen_guard_sequences OWNER TO %s', 10::regrole); END $$;
