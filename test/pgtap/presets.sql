-- The presets against their makers' figures, and against IDs that others have published.
SELECT no_plan();

-- twitter    IdWorker.scala in github.com/twitter-archive/snowflake
-- discord    "Snowflakes" in docs/Reference.md of github.com/discord/discord-api-docs
-- instagram  "Sharding & IDs at Instagram", Instagram Engineering
-- sonyflake  sonyflake.go and v2/sonyflake.go in github.com/sony/sonyflake
-- pgedge     snowflake.c in github.com/pgEdge/snowflake
-- tsid       "TSID structure" in the README of github.com/f4b6a3/tsid-creator
-- mastodon   lib/mastodon/snowflake.rb in github.com/mastodon/mastodon
-- Discord's and TSID's 42 time bits, Instagram's 41 and Mastodon's 48 count the sign bit, which is
-- left out here.
SELECT is(
  (extract(epoch FROM epoch) * 1000)::bigint || ' ' || concat_ws(' ', tick, time_bits, worker_bits,
    sequence_bits, datacenter_bits, field_order),
  figures, layout)
FROM (VALUES
  ('default',   '1767225600000 00:00:00.001 41 10 12 0 time,worker,sequence'),
  ('twitter',   '1288834974657 00:00:00.001 41 10 12 5 time,worker,sequence'),
  ('discord',   '1420070400000 00:00:00.001 41 10 12 5 time,worker,sequence'),
  ('instagram', '1314220021721 00:00:00.001 40 13 10 0 time,worker,sequence'),
  ('sonyflake', '1409529600000 00:00:00.01 39 16 8 0 time,sequence,worker'),
  ('pgedge',    '1672531200000 00:00:00.001 41 10 12 0 time,worker,sequence'),
  ('js53',      '1767225600000 00:00:00.001 40 5 8 0 time,worker,sequence'),
  ('tsid',      '1577836800000 00:00:00.001 41 10 12 0 time,worker,sequence'),
  ('mastodon',  '0 00:00:00.001 47 0 16 0 time,worker,sequence'),
  ('sonyflake epoch=2025-01-01', '1735689600000 00:00:00.01 39 16 8 0 time,sequence,worker')
) AS preset (layout, figures), snowflake_layout_info(layout::snowflake_layout);

SELECT is(snowflake_max('infinity', 'js53'), (2::numeric ^ 53 - 1)::bigint,
  'the last ID of js53 is JavaScript''s MAX_SAFE_INTEGER');

-- The first ID is in X's data dictionary ("Tweet object"), the Instagram one in the hashtag guide
-- of github.com/subzeroid/instagrapi, the one with a text form in the README of the Python library
-- tsidpy, and the last in docs/converting.md of github.com/pgEdge/snowflake. Discord's is the
-- example that many libraries take from its documentation. The other two are from libraries' tests.
CREATE TABLE published (
  layout snowflake_layout, id bigint, utc timestamp,
  worker integer, sequence integer, datacenter integer, machine integer
);
INSERT INTO published VALUES
  ('twitter', 1050118621198921728, '2018-10-10 20:19:24.211', 347, 0, 10, 27),
  ('twitter', 872836379595620353, '2017-06-08 15:23:04.068', 348, 1, 10, 28),
  ('discord', 175928847299117063, '2016-04-30 11:18:25.796', 32, 7, 1, 0),
  ('instagram', 2574092718364154697, '2021-05-15 10:49:45.915', 246, 841, NULL, NULL),
  ('sonyflake', 314948827708654619, '2020-08-12 17:35:29.980', 1051, 0, NULL, NULL),
  ('tsid', 432511671823499267, '2023-04-08 12:06:58.241', 0, 3, NULL, NULL),
  ('pgedge order=time,sequence,worker', 135824181823537153, '2024-01-10 19:16:48.438', 1, 0, NULL, NULL);
SELECT is(snowflake_to_text(432511671823499267), '0C04Q2BR40003', 'TSID text is written');
SELECT is(snowflake_from_text('0C04Q2BR40003'), 432511671823499267, 'TSID text is read');

-- The example of a status in Mastodon's API documentation. Its created_at is from another clock.
SELECT ok(timestamptz '2019-12-08 03:48:33.901Z' - snowflake_timestamp(103270115826048975, 'mastodon')
          BETWEEN '0' AND '0.1 s', 'a Mastodon ID has its time');

CREATE FUNCTION check_published(zone text, style text) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT set_config('TimeZone', zone, true), set_config('DateStyle', style, true);
  SELECT unnest(ARRAY[
    is(snowflake_decode(id, layout)::text, (ts, worker, sequence, datacenter, machine)::text,
      format('%s decodes in %s', id, zone)),
    is(snowflake_timestamp(id, layout), ts, format('%s has its time in %s', id, zone)),
    is(snowflake_make(ts, worker, sequence, layout), id, format('%s encodes in %s', id, zone))])
  FROM published, timezone('UTC', utc) AS ts
  UNION ALL
  SELECT is(written::snowflake_layout::text,
    'epoch=2020-06-01T00:00:00.000Z tick=1ms time_bits=41 worker_bits=10 sequence_bits=12 '
    'datacenter_bits=0 order=time,worker,sequence', format('%s reads the same in %s', written, zone))
  FROM unnest(ARRAY['epoch=2020-06-01', 'epoch=2020-06-01 00:00']) AS written;
$$;
SELECT check_published('UTC', 'ISO, MDY');
SELECT check_published('Asia/Kathmandu', 'German, DMY');
SELECT check_published('America/St_Johns', 'SQL, YMD');

SELECT * FROM finish();
