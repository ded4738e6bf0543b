// Run "prisma generate" first. Each ID travels through JSON, as it would to a browser and back.
import { PrismaPg } from '@prisma/adapter-pg';
import { PrismaClient } from './client/client.ts';

const prisma = new PrismaClient({ adapter: new PrismaPg({}) });

for (const model of [prisma.order, prisma.invoice]) {
  const single = await model.create({ data: { note: 'single' } });
  const bulk = await model.createManyAndReturn({ data: Array(50).fill({ note: 'bulk' }) });
  for (const row of [single, ...bulk]) {
    const json = JSON.stringify(row, (_, value) => typeof value === 'bigint' ? String(value) : value);
    const { id } = JSON.parse(json);
    const found = await model.findUniqueOrThrow({ where: { id: BigInt(id) } });
    console.log(found.note, id);
  }
}
await prisma.$disconnect();
