// Usage: example.js [SCHEMA_FILE]
import { eq } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';

const { orders, invoices } = await import(process.argv[2] ?? './schema.js');
const db = drizzle('postgresql://');

for (const table of [orders, invoices]) {
  for (const [note, count] of [['single', 1], ['bulk', 50]]) {
    for (const { id } of await db.insert(table).values(Array(count).fill({ note })).returning()) {
      const [found] = await db.select().from(table).where(eq(table.id, id));
      console.log(found?.note ?? 'lost', String(id));
    }
  }
}
await db.$client.end();
