import { DataSource } from 'typeorm';
import { Invoice, Line, Order } from './entities.ts';

class AdoptInvoices1767225600000 {
  async up(queryRunner) {
    await queryRunner.query("SELECT idgen.adopt('invoices', 'id', widen => true)");
  }
}

// The PG* environment variables say where the database is.
export default new DataSource({
  type: 'postgres',
  extensions: ['idgen'],
  entities: [Order, Invoice, Line],
  migrations: [AdoptInvoices1767225600000],
});
