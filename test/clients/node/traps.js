// What node-postgres makes of an array of the key's own type, and of a bigint in binary mode.
import pg from 'pg';

const client = new pg.Client();
await client.connect();

const { rows: [{ ids }] } = await client.query('SELECT array_agg(id) AS ids FROM orders');
console.log('text_array', Array.isArray(ids) ? 'array' : typeof ids);

// The driver decodes the eight bytes as UTF-8 first. These are not.
const sent = '129000000000000255';
const { rows: [{ id }] } = await client.query(
  { text: 'SELECT $1::bigint AS id', values: [sent], binary: true });
console.log('binary_bigint', id === sent ? 'exact' : 'damaged');

await client.end();
