// Prisma 7 migrates only with a native engine, which npm does not carry. Prisma 6 can use one in
// WebAssembly instead.
import { PrismaPg } from '@prisma/adapter-pg';

export default {
  experimental: { adapter: true },
  engine: 'js',
  schema: 'schema.prisma',
  adapter: async () => new PrismaPg({ allowExitOnIdle: true }),
};
