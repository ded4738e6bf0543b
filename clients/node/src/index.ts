import { Keeper } from './keeper.js';
import type { Decoded } from './layout.js';

export { IdgenError } from './errors.js';
export type { Decoded };

export interface Ids {
  /** A new ID, greater than all that this object has made. It does no I/O. */
  next(): bigint;
  /** The fields of an ID, or null for a key that holds no time. */
  decode(id: bigint | string): Decoded | null;
  /** Stops, and gives the worker number back. */
  close(): Promise<void>;
}

/** Keeps the program alive meanwhile, which the keeper itself does not. */
async function awaited(work: Promise<void>): Promise<void> {
  const timer = setInterval(() => {}, 60_000);
  await work.finally(() => clearInterval(timer));
}

/** Leases a worker number from the database at that URL, which may name several hosts. */
export async function connect(url: string): Promise<Ids> {
  const keeper = new Keeper(url);
  await awaited(keeper.start());
  const { generator } = keeper;
  return {
    next: () => generator.next(),
    decode(id) {
      if (typeof id === 'number') throw new TypeError('pass an ID as a bigint or a string, since a number may be rounded');
      return generator.layout.decode(BigInt(id));
    },
    close: () => awaited(keeper.close()),
  };
}
