// The schema before the application met idgen.
import { integer, pgTable, serial, text } from 'drizzle-orm/pg-core';

export const invoices = pgTable('invoices', { id: serial().primaryKey(), note: text() });
export const lines = pgTable('lines', { invoice: integer().references(() => invoices.id) });
