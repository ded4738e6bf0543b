-- Keys and constraints in the way of new IDs, and what looking for them costs.
\ir lib/adopt.sql

CREATE TABLE imported (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
INSERT INTO imported OVERRIDING SYSTEM VALUE
VALUES (-5), (snowflake_min(now() - interval '1 s')), (future_key());
SELECT matches(refusal('imported', widen => true), 'public.imported.id has keys up to ' || future_key(),
  'a key that new IDs would reach is refused');
CALL follow_hint('imported');
SELECT adopts('imported', 'the hint renumbers it; negative and past keys are no obstacle');

CREATE TABLE sentinel (id bigserial PRIMARY KEY);
INSERT INTO sentinel VALUES (snowflake_max('infinity'));
SELECT matches(refusal('sentinel'), 'has keys up to', 'so is the last ID of the layout');

CREATE TABLE unindexed (id bigserial, tenant integer, UNIQUE (tenant, id));
CREATE INDEX ON unindexed (id) WHERE id < 10;
INSERT INTO unindexed VALUES (future_key());
SELECT matches(refusal('unindexed'), 'has keys up to', 'a column that leads no full index is checked too');
DELETE FROM unindexed;
SELECT adopts('unindexed', 'and can be adopted');

CREATE FUNCTION reads(tbl regclass, OUT file oid, OUT scans bigint, OUT rows_read bigint)
LANGUAGE sql AS $$
  SELECT pg_relation_filenode(tbl), pg_stat_get_xact_numscans(tbl),
    pg_stat_get_xact_tuples_returned(tbl) + (
      SELECT coalesce(sum(pg_stat_get_xact_tuples_returned(indexrelid)), 0)
      FROM pg_index WHERE indrelid = tbl)
$$;
CREATE TABLE big_serial (id bigserial PRIMARY KEY);
CREATE TABLE big_identity (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE tiny (id bigserial PRIMARY KEY);
CREATE TABLE heap (id bigserial);
INSERT INTO big_serial SELECT FROM generate_series(1, 20000);
INSERT INTO big_identity SELECT FROM generate_series(1, 20000);
INSERT INTO tiny DEFAULT VALUES;
ANALYZE big_serial, big_identity, tiny;
CREATE TABLE before AS
SELECT t, r.* FROM unnest('{big_serial,big_identity,tiny,heap}'::regclass[]) t, reads(t) r;
SELECT count(*) FROM before, idgen.adopt(t, 'id') \gset
SELECT is(r.file, b.file, b.t || ' is not rewritten') FROM before b, reads(b.t) r;
SELECT is(r.scans - b.scans, (b.t = 'heap'::regclass)::integer::bigint,
          b.t || ' is scanned only for want of an index, and then once')
FROM before b, reads(b.t) r;
-- The planner reads the ends of an index.
SELECT cmp_ok(r.rows_read - b.rows_read, '<', 50::bigint, b.t || ' is not read through its index either')
FROM before b, reads(b.t) r;

CREATE TABLE capped (id bigserial PRIMARY KEY CONSTRAINT cap CHECK (id BETWEEN -1 AND 999999));
SELECT matches(refusal('capped'), '^Constraint cap on public.capped rejects \d+ as public.capped.id',
  'a check that would fail every insert');
CALL follow_hint('capped');
SELECT adopts('capped', 'is dropped by the hint');

CREATE DOMAIN js_safe AS bigint CHECK (VALUE < 9007199254740992);
CREATE TABLE for_browser (id js_safe PRIMARY KEY DEFAULT 1);
SELECT matches(refusal('for_browser'), 'on public.js_safe rejects', 'so is the check of a domain');

CREATE TABLE checked (id bigserial PRIMARY KEY CHECK (id > 0), id2 integer CHECK (id2 < 5));
SELECT adopts('checked', 'checks that new IDs pass are no obstacle');

SELECT current_setting('server_version_num')::integer >= 180000 AS has_not_enforced \gset
\if :has_not_enforced
CREATE TABLE lenient (id bigserial PRIMARY KEY CHECK (id < 100) NOT ENFORCED);
SELECT adopts('lenient', 'nor is a check that is not enforced');
\else
SELECT skip('NOT ENFORCED needs PostgreSQL 18');
\endif

CREATE TABLE profile (id bigserial PRIMARY KEY REFERENCES checked);
SELECT matches(refusal('profile'), 'takes its values from public.checked', 'a foreign key is refused');

SELECT * FROM finish();
ROLLBACK;
