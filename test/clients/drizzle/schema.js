import { sql } from 'drizzle-orm';
import { bigint, pgTable, text } from 'drizzle-orm/pg-core';

export const orders = pgTable('orders', {
  id: bigint({ mode: 'bigint' }).primaryKey().default(sql`next_snowflake()`),
  note: text(),
});

export const invoices = pgTable('invoices', {
  id: bigint({ mode: 'bigint' }).primaryKey().default(sql`next_snowflake()`),
  note: text(),
});

export const lines = pgTable('lines', {
  invoice: bigint({ mode: 'bigint' }).references(() => invoices.id),
});
