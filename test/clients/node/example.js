// node-postgres: IDs arrive as strings. Send them as strings or BigInts, never as numbers.
import pg from 'pg';

const client = new pg.Client();
await client.connect();

const insert = { name: 'insert', text: 'INSERT INTO orders (note) VALUES ($1) RETURNING id' };
const find = { name: 'find', text: 'SELECT note FROM orders WHERE id = $1' };

for (const [note, convert] of [['string', String], ['bigint', BigInt]]) {
  const { rows: [{ id }] } = await client.query(insert, [note]);
  const { rows: [found] } = await client.query(find, [convert(id)]);
  console.log(found.note, id);
}

// In binary mode the driver damages a bigint, so the key travels as text.
const { rows: [binary] } = await client.query({
  text: 'INSERT INTO orders (note) VALUES ($1) RETURNING id::text',
  values: ['binary'],
  binary: true,
});
const { rows: [found] } = await client.query(find, [binary.id]);
console.log(found.note, binary.id);

const { rows } = await client.query(
  "INSERT INTO orders (note) SELECT 'array' FROM generate_series(1, 3) RETURNING id");
const { rows: [{ ids }] } = await client.query(
  'SELECT array_agg(id::bigint ORDER BY id) AS ids FROM orders WHERE id = ANY($1)',
  [rows.map((row) => row.id)]);
console.log('array', ...ids);

await client.end();
