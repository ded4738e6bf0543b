-- Drops the private routines and types. The present ones follow. Trigger functions stay, since an
-- unfinished widening uses them.
DO $$
BEGIN
  EXECUTE (SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
           WHERE pronamespace = 'idgen_online'::regnamespace AND proname ^@ '_' AND prorettype <> 'trigger'::regtype);
  EXECUTE (SELECT 'DROP TYPE ' || string_agg(reltype::regtype::text, ', ') FROM pg_class
           WHERE relnamespace = 'idgen_online'::regnamespace AND relkind = 'c');
END
$$;

ALTER TABLE idgen_online._job ADD reference_tables regclass[], ADD reference_columns name[], ADD mirrored_since xid8;
DROP PROCEDURE idgen_online.widen;
