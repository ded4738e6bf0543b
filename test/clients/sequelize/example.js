// Starts as a test would, by dropping every schema and table.
import { DataTypes, Sequelize } from 'sequelize';

const { PGHOST: host, PGPORT: port } = process.env;
const sequelize = new Sequelize({ dialect: 'postgres', host, port, logging: false });
const models = ['orders', 'invoices'].map((name) => sequelize.define(name, {
  id: { type: DataTypes.BIGINT, primaryKey: true, defaultValue: Sequelize.fn('next_snowflake') },
  note: DataTypes.TEXT,
}));

for (const schema of await sequelize.showAllSchemas()) {
  if (schema !== 'idgen') await sequelize.dropSchema(schema);
}
await sequelize.sync({ force: true });

for (const model of models) {
  const single = await model.create({ note: 'single' });
  const bulk = await model.bulkCreate(Array(50).fill({ note: 'bulk' }));
  for (const { id } of [single, ...bulk]) console.log((await model.findByPk(id)).note, id);
}
await sequelize.close();
