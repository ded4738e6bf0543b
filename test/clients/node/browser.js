// The way to a browser: the server writes JSON, JavaScript parses it and sends the ID back.
// Prints, for each way to write the ID, what JavaScript holds and how many rows that finds.
import pg from 'pg';

const ways = [
  { name: 'to_json', write: 'to_json(id)', read: '$1::bigint' },
  { name: 'jsonb', write: 'to_jsonb(id)', read: '$1::bigint' },
  { name: 'string', write: 'to_json(id::text)', read: '$1::bigint' },
  { name: 'text_form', write: 'to_json(snowflake_to_text(id))', read: 'snowflake_from_text($1)' },
];

const client = new pg.Client();
await client.connect();

for (const { name, write, read } of ways) {
  const { rows: [{ body }] } = await client.query(
    `INSERT INTO orders (note) VALUES ($1) RETURNING ${write}::text AS body`, [name]);
  const id = JSON.parse(body);
  const { rowCount } = await client.query(`SELECT FROM orders WHERE id = ${read}`, [id]);
  console.log(name, id, rowCount);
}

await client.end();
