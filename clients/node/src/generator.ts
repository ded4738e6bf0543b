import { IdgenError } from './errors.js';
import type { Layout } from './layout.js';
import type { Lease } from './registry.js';

const SMALL_STEP_MS = 100;
const LONGEST_WAIT_MS = 3000;
const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** Makes IDs within the lease that it was last given. */
export class Generator {
  /** What to throw while there is no lease. */
  failure = new IdgenError('SF005', 'the lease has run out');
  #worker = 0n;
  #firstTick = 0;
  #endTick = 0;
  // The tick in use: when it begins and ends, its last ID, and how many more it has.
  #tick = -1;
  #begins = 0;
  #ends = 0;
  #id = 0n;
  #left = 0;
  readonly #step: bigint;

  constructor(readonly layout: Layout) {
    this.#step = 1n << layout.sequenceShift;
  }

  /** A tick is never used again, even under another number. */
  grant(lease: Lease): void {
    this.#worker = BigInt(lease.worker) << this.layout.workerShift;
    this.#firstTick = Math.max(this.#firstTick, this.layout.firstTickFrom(lease.from));
    this.#endTick = this.layout.firstTickFrom(lease.until);
  }

  /** Returns a time after the last ID. */
  revoke(): number {
    this.#endTick = this.#left = 0;
    return this.layout.startOf(this.#tick + 1);
  }

  next(): bigint {
    const now = Date.now();
    if (this.#left > 0 && now < this.#ends && now >= this.#begins) {
      this.#left--;
      return (this.#id += this.#step);
    }
    return this.#nextAfterWait();
  }

  #nextAfterWait(): bigint {
    const { layout } = this;
    const deadline = performance.now() + LONGEST_WAIT_MS;
    for (;;) {
      const now = Date.now();
      const tick = Math.floor((now - layout.epoch) / layout.tickMs);
      if (tick < 0) throw new IdgenError('SF011', "the clock is before the layout's epoch");
      if (tick >= layout.ticks) throw new IdgenError('SN003', 'the layout has ended');
      if (tick >= this.#endTick) throw new IdgenError(this.failure.code, this.failure.message);
      if (tick === this.#tick && this.#left > 0) {
        this.#left--;
        return (this.#id += this.#step);
      }

      const spent = Math.max(this.#tick, this.#firstTick - 1);
      if (tick > spent) {
        this.#tick = tick;
        this.#begins = layout.startOf(tick);
        this.#ends = layout.startOf(tick + 1);
        this.#left = layout.idsPerTick - 1;
        return (this.#id = (BigInt(tick) << layout.timeShift) | this.#worker);
      }
      const behind = layout.startOf(spent) - now;
      if (behind > SMALL_STEP_MS) throw new IdgenError('SF001', `the clock is ${behind} ms behind`);
      if (performance.now() > deadline) throw new IdgenError('SF003', 'the clock stands still');
      // A sleep takes a millisecond or more, so the last one is spent in this loop.
      if (behind + layout.tickMs > 1) Atomics.wait(sleeper, 0, 0, 1);
    }
  }
}
