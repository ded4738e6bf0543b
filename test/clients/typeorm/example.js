import { Invoice, Order } from './entities.ts';
import source from './source.js';

await source.initialize();
for (const repository of [Order, Invoice].map((entity) => source.getRepository(entity))) {
  const single = await repository.save({ note: 'single' });
  const bulk = await repository.save(Array.from({ length: 50 }, () => ({ note: 'bulk' })));
  for (const { id } of [single, ...bulk]) {
    console.log((await repository.findOneByOrFail({ id })).note, id);
  }
}
await source.destroy();
